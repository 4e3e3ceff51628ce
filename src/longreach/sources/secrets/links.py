"""What stands between a name and its value, in settings, in code and in prose."""

import re

#: A quotation mark may be escaped, in JSON within JSON.
QUOTE = r"""\\{0,3}["'`]"""

_GAP = r"\s{0,80}"
#: The name of the group that matches says which form it is.
LINK = re.compile(
    rf"""(?:{QUOTE})?\]?(?:{QUOTE}(?=,))?(?:\*\*)?(?:
        (?P<entry>  # The value is a field of its own: "name": "DB_PASSWORD", "value": …
            (?:,|:[ ]?\{{?|[ ]\{{|(?=\s)){_GAP}
                (?:(?:{QUOTE})?(?i:type|description|sensitive)\b[^\n,]{{1,200}},?{_GAP}){{0,3}}
                (?:{QUOTE})?(?i:(?:parameter)?value|default)(?:{QUOTE})?[ ]{{0,20}}[:=][ ]?
            |</(?:name|key)>{_GAP}<(?:value|string)>)
        |(?P<assignment>
            (?:(?::[ ]?[\w\[\]|&?' ]{{1,30}}?|[ ]+string|\[\d*\]|[ ]\{{[ a-z;]{{1,30}}\}})[ ]=[ ]  # With a type.
                |[ \t]{{0,40}}(?::=|=>|(?:\?|\|\|)=|<-(?=[ ])|[!=]==?(?=[ ]?{QUOTE})|=|:-(?![ ])|:(?!:)|：)
                (?:\*\*)?[ \t]{{0,40}})
            (?:[|>][-+]?\n[ ]+  # A block of YAML.
                |[(\[]?\s{{0,40}}(?={QUOTE}(?![^\n]{{0,200}}?{QUOTE}:))
                |(?:\[\]byte|Secret\w*|Some|String::from|new[ ]String|Buffer\.from|bytes|str|Field)
                    \((?:default=)?(?={QUOTE}))?)
        |(?P<element>>[ ]?(?:<!\[CDATA\[)?(?=[^<\n]{{1,500}}</))
        |(?P<cell>[ ]+\|[ ]+(?=[^|\n]{{1,200}}(?:\||\Z|\n)))
        |(?P<argument>,{_GAP}(?:default=)?(?={QUOTE}))
        |(?P<fallback>(?:\(|\)?[ ](?:\|\||\?\?|or|\{{)[ ])(?=\\*["']))
        |(?P<sentence>
            (?:[ ](?:for|of|on|to|in)(?:[ ][^\s,;:]{{1,40}}){{1,4}}?|[ ]\([^()\n]{{1,40}}\))?
            (?:[ ](?:is|are|was|ist|est|es|to|(?:has[ ]been|should[ ]be|will[ ]be))
                (?:[ ](?:now|still|just|(?:set|changed|reset)[ ]to))?:?|:|[ ][-–→])[ ]
            |[ ]?(?:是|为|は)[ ]?)
        |(?P<space>[ \t]{{1,40}})
    )""",
    re.X,
)
#: A value alone on a line below its name, as messages give it.
BELOW = re.compile(r"(?:\*\*)?(?: is:?|:)(?:\*\*)?[ \t]*\n\s{0,40}`?(?P<value>[^\s`]{8,400})`?[ \t]*(?:\n|\Z)")
