"""Lines and short texts, joined into running prose."""

import re
from collections.abc import Iterable, Iterator

#: Characters in a block. Blocks are cut and tokenized only when a prompt reaches them, so a filler costs what is used.
BLOCK = 32_000


def unwrap(text: str) -> str:
    """Each paragraph on one line. Blank lines part paragraphs."""
    paragraphs = (" ".join(paragraph.split()) for paragraph in re.split(r"\n\s*\n", text))
    return "\n\n".join(filter(None, paragraphs))


def in_blocks(texts: Iterable[str]) -> Iterator[str]:
    """Short texts joined by blank lines, so that a long prompt is a few spans and not thousands."""
    block: list[str] = []
    size = 0
    for text in texts:
        block.append(text)
        if (size := size + len(text)) >= BLOCK:
            yield "\n\n".join(block)
            block, size = [], 0
    yield "\n\n".join(block)
