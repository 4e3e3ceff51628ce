"""Puts a sentence into a turn of the user, of the assistant or of a tool, in the shape of the history around it."""

import json
from random import Random

from longreach.core.shortening import shortened
from longreach.core.turns import Message, encode
from longreach.fillers.histories import Histories
from longreach.fillers.vocabulary import ADJECTIVES, NOUNS
from longreach.sources.logs.messages import parsed

USER, ASSISTANT, TOOL = "user", "assistant", "tool result"
SOURCES = (USER, ASSISTANT, TOOL)

_TELLING = ("By the way: {}", "Before I forget. {}", "Something that we will need later: {}", "{} Keep that in mind.")
_NOTED = ("Noted.", "Understood.", "Got it, thanks.", "All right, I will keep that in mind.")
_ASKING = ("Is there anything else that I should know?", "Where do we stand?", "Any news on the side projects?")
_REPORTING = ("One thing worth noting. {}", "{} Everything else is as before.", "Here is an update. {}")
# Characters of a borrowed tool result that stay around the sentence.
_KEPT = 160


def sources_in(histories: Histories) -> tuple[str, ...]:
    """Return the kinds of turn that can hold a fact in these histories."""
    return SOURCES if histories.tool_steps else (USER, ASSISTANT)


def planted(sentence: str, source: str, histories: Histories, rng: Random) -> str:
    """Return one step, encoded, that holds the sentence."""
    if source == USER:
        return told(rng.choice(_TELLING).format(sentence), rng)
    if source == ASSISTANT:
        return encode(
            [Message("user", rng.choice(_ASKING)), Message("assistant", rng.choice(_REPORTING).format(sentence))]
        )
    call, result = rng.choice(histories.tool_steps)
    if isinstance(record := parsed(result.text), dict):
        fields = [item for item in record.items() if len(json.dumps(item)) <= _KEPT // 2][:4]
        fields.insert(rng.randint(0, len(fields)), ("notice", sentence))
        text = json.dumps(dict(fields), ensure_ascii=False)
    else:
        lines = shortened([result], _KEPT)[0].text.splitlines()
        lines.insert(rng.randint(0, len(lines)), f"Notice: {sentence}")
        text = "\n".join(lines)
    return encode([call, Message("tool", text)])


def told(text: str, rng: Random) -> str:
    """Return an exchange, encoded, in which the user says this and the assistant takes note."""
    return encode([Message("user", text), Message("assistant", rng.choice(_NOTED))])


def subjects(rng: Random, count: int) -> list[str]:
    """Return names such as "rusty-falcon". Each of the others shares one word with the first."""
    adjectives, nouns = rng.sample(ADJECTIVES, count), rng.sample(NOUNS, count)
    return [f"{adjectives[n]}-{nouns[0]}" if n % 2 else f"{adjectives[0]}-{nouns[n]}" for n in range(count)]


def numbers(rng: Random, count: int) -> list[str]:
    return [str(number) for number in rng.sample(range(100_000, 1_000_000), count)]


def compounds(rng: Random, count: int, joint: str) -> list[str]:
    """Return made-up names of two words, no word of which is in another of them."""
    pairs = zip(rng.sample(ADJECTIVES, count), rng.sample(NOUNS, count), strict=True)
    return [joint.join(pair) if joint else "".join(map(str.title, pair)) for pair in pairs]
