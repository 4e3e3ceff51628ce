"""The language reference that ships with the running interpreter."""

import re

from longreach.fillers.base import TextFiller, interpreter_filler
from longreach.sources.wrapping import unwrap

_UNDERLINE = re.compile(r"\n[*=~^-]{3,}$")


@interpreter_filler("python-manual", TextFiller)
def python_manual() -> list[str]:
    """The Python language reference of this interpreter: about 80k tokens of prose."""
    from pydoc_data.topics import topics

    # Long topics contain the short ones, so a third of the paragraphs are repeats and are dropped.
    seen: dict[str, str] = {}
    for _, topic in sorted(topics.items()):
        for paragraph in re.split(r"\n\s*\n", topic):
            paragraph = _UNDERLINE.sub("", paragraph.strip("\n"))
            if paragraph.strip() and not paragraph.lstrip().startswith("+-"):  # Drawn tables are mostly padding.
                seen.setdefault(" ".join(paragraph.split()), paragraph if _is_example(paragraph) else unwrap(paragraph))
    return ["\n\n".join(seen.values())]


def _is_example(paragraph: str) -> bool:
    """Return whether a paragraph is a code example: indented and, unlike a method's description, not a sentence."""
    return paragraph.startswith(" ") and not re.fullmatch(r"\s+[A-Z][^#>]*[.:)]", paragraph)
