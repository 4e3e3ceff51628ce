"""Plain words for generated keys and prose. Never reorder a list: problems pick words by position."""


def split_words(text: str) -> tuple[str, ...]:
    return tuple(text.split())


ADJECTIVES = split_words("""
    able abrupt active agile airy alert ample ancient angular anxious ardent arid artful ashen astute austere
    awkward balmy bare bashful bitter bland bleak blunt bold bony boxy brave breezy brief bright brisk brittle broad
    bulky bumpy busy calm candid careful casual cautious chalky cheerful chilly civil clean clever cloudy clumsy
    coarse coastal cold comic cosmic costly cozy crafty creamy crimson crisp crooked crowded curious curly dainty
    damp dapper daring dark deep deft dense devout dim distant dizzy docile dreamy dreary drowsy dry dull dusky
    dusty eager early earnest earthy eastern elastic elegant empty endless exact fabled faded faint faithful famous
    fancy fearless feeble fertile festive fickle fierce fiery firm flaky flat fleeting flimsy fluent fluffy foggy
    fond formal fragile fragrant frank frantic fresh friendly frosty frozen frugal fuzzy gallant gentle giddy gifted
    glad glassy gloomy glossy golden graceful grainy grand grassy grateful gritty gruff grumpy gusty handy happy
    hardy harsh hasty hazy hearty heavy heroic hidden hilly hoarse hollow honest hopeful huge humble humid hungry
    hushed icy idle inky jagged jaunty jolly jovial joyful keen kind lanky large lavish lazy leafy lean level limber
    little lively lofty lonely loose loud loyal lucid lucky lunar lush majestic marshy meek mellow merry mighty mild
    milky misty modern modest moody mossy muddy murky musty narrow neat nervous nimble noble noisy northern novel
    oily olden orderly ornate oval pale patient peaceful pensive placid plain playful plucky plump polar polite
    portly prickly prim prompt proud prudent quaint quick quiet radiant ragged rainy rapid rare regal remote
    restless rich rigid ripe robust rocky rosy rough round royal rugged rural rustic rusty salty sandy scarlet
    serene shabby shady shaggy shallow sharp shiny shrewd shy silent silky simple sleek sleepy slender slow sly
    smoky smooth snowy snug soft solar solemn solid sour southern sparse speedy spicy spotted spry stately steady
    steep stern sticky stony stormy stout strict striped stubborn sturdy subtle sudden sunny supple sweet swift tall
    tame tangy tart tawny tender thick thirsty thorny thrifty tidal tidy timid tiny tough tranquil trusty uneven
    upright urban vacant valiant vast vivid wakeful warm wary watchful wavy waxen weary western wide wild windy
    wintry wiry wise wistful witty wooden woolly worthy young zealous
""")

NOUNS = split_words("""
    acorn album almond anchor antler anvil apple apron arch arrow atlas attic badge badger bagel balcony ballad
    balloon bamboo banjo banner barley barn barrel basin basket beacon beaver beetle bell bench berry bicycle birch
    biscuit bison blanket blossom bobbin bonnet boot bottle boulder bracelet branch brick bridge brook broom bucket
    buckle bugle bundle button cabbage cabin cactus camel canal candle canoe canyon carpet carrot castle cavern
    cedar cellar chapel cherry chestnut chimney chisel cliff cloak clock clover cobweb comet compass cottage cradle
    crane crater crayon creek cricket crown cupboard curtain cushion daisy desert dolphin donkey dragon drawer drum
    dune eagle easel elbow ember engine envelope falcon feather fence fern ferret ferry fiddle finch flag flask
    flute forest fossil fountain fox funnel gable garden garlic gate gazelle geyser glacier glove goblet goose gourd
    granite grape grove guitar hammer hammock harbor harp harvest hatchet hawk hazel hearth hedge helmet heron hinge
    hive hornet iceberg island ivy jacket jaguar jar jetty jewel jungle kayak kettle kiln kite kitten ladder ladle
    lagoon lantern ledger lemon leopard lily lizard llama lobster locket loom lotus magnet magpie mallet mango maple
    marble marmot mast meadow melon mirror mitten moose mosaic moth mountain muffin mule mushroom napkin nectar nest
    nutmeg oak oar oasis ocean olive onion orchard orchid ostrich otter oven owl oyster paddle palace panda panther
    pantry parcel parrot pasture peach peacock pearl pebble pelican pencil penguin pepper piano pigeon pillar pillow
    planet plum pocket pond pony poppy porch potato prairie prism pulley pumpkin puppet puzzle quail quarry quill
    quilt rabbit radish raft raisin raven reef ribbon ridge river robin rocket rope rudder saddle sail salmon sandal
    satchel saucer scarf scroll shawl shelf shovel sieve sled slipper snail sparrow spider spindle spoon spruce
    squirrel stable statue stool stork stove summit swan tablet teapot temple tent thicket thimble thistle tiger
    timber toad tomato torch tortoise tower tractor trellis trout trumpet tulip tunnel turnip turtle umbrella valley
    vase velvet village vine violin volcano waffle wagon walnut walrus wardrobe weasel whale wheel whistle willow
    windmill wizard wolf wreath wren yacht yarn zebra
""")
