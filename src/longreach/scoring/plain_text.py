"""What every reader does first: take the thinking and the markup out of a reply."""

import re
from functools import lru_cache

from longreach.scoring.thinking import split_thinking

_BOXED = re.compile(r"\\boxed\{((?:[^{}]|\{[^{}]{0,200}\}){0,400})\}")
# As in Pandoc: no space inside either sign, and no digit after the second.
_MATH = re.compile(r"(?<![\\\w])(\$\$?)(?=\S)((?:[^$\n]|(?<=\\)\$){1,400}?)(?<![\s\\])\1(?![\d(])")
_LATEX_TEXT = re.compile(r"\\(?:text|textbf|texttt|mathrm|mathbf|operatorname)\{([^{}]{0,200})\}")
_ANSWER_TAG = re.compile(r"<(?:final_)?answer>\s{0,20}", re.IGNORECASE)
_MARKUP = re.compile(
    r"```[a-z]{0,12}\n|\*\*+|`+|\\[()\[\]]|\\[,;!]|(?<!\w)\*(?=\w)|(?<=\w)\*(?!\w)|(?<!\w)_+|(?<!_)_+(?!\w)"
    r"|</?(?:b|i|em|strong|code)>|^#{1,6} ",
    re.MULTILINE,
)
_HEADING = re.compile(r"^ ?((?:final )?answer) ?$", re.IGNORECASE | re.MULTILINE)
_NO_ABBREVIATION = r"(?<!\b[A-Z]\.)(?<!\b(?:Dr|Mr|Ms|St|Mt|Jr|Sr|vs)\.)(?<!\bMrs\.)(?<!\bProf\.)(?<!\be\.g\.)"
_SENTENCE = re.compile(rf"(?<=[.!?।]){_NO_ABBREVIATION}[ \t]+|(?<=[。！？])|\n")
_NEXT_ITEM = re.compile(r"(?:^ ?|(?<=[.!?] ))(?:Question|Query|Text|Q) ?:", re.MULTILINE)
_PREAMBLE = re.compile(r"\s*(?:\Z|(?:let|sure|okay|ok|to|here|we|i will|i'll|i need|question|query|text|q)\b)", re.I)
_ANSWERS = re.compile(r"\banswer ?:", re.IGNORECASE)


@lru_cache(maxsize=8)  # Reading, scoring and checking one reply each start from here.
def plain(reply: str, *, dollars: bool = False) -> str:
    """Remove a reply's thinking, Markdown and LaTeX. A boxed or tagged answer becomes "Answer: …".

    With `dollars`, a dollar sign stays unless it is one of a pair around LaTeX.
    """
    text = split_thinking(reply)[0].replace("\r\n", "\n").replace("\\_", "_").replace("’", "'")
    text = _MATH.sub(r"\2", text).replace("\\$", "$").replace("\\%", "%")
    text = text if dollars else text.replace("$", "")
    text = _LATEX_TEXT.sub(r"\1", _BOXED.sub(r"\nAnswer: \1\n", text)).replace("{,}", ",")
    text = re.sub(r"(?i)</(?:final_)?answer>", "\n", _ANSWER_TAG.sub("\nAnswer: ", text))
    return _HEADING.sub(r"\1:", re.sub(r"[^\S\n]+", " ", _MARKUP.sub("", text)))


def first_item(text: str) -> str:
    """A small model goes on to write the next question itself, and answers that too. This is the text before.

    A reply that has only begun, and repeats the question that it was asked, is left whole.
    """
    start = 0
    if _PREAMBLE.match(text):
        answered = _ANSWERS.search(text)
        start = answered.end() if answered else len(text)
    following = _NEXT_ITEM.search(text, start)
    if following and text[: following.start()].rstrip().endswith(":"):
        return text  # A lead-in to the question, not an answer.
    return text[: following.start()].rstrip() + "\n" if following else text


def sentences(text: str) -> list[str]:
    return [sentence for part in _SENTENCE.split(text) if (sentence := part.strip())]


def sentence_ends(text: str) -> list[int]:
    """List the offsets at which one sentence has ended and the next begins."""
    return [match.end() for match in _SENTENCE.finditer(text)]


def complete_part(text: str) -> str:
    """A reply that the output limit ended, without the sentence that it was in the middle of."""
    # A full stop after a short number may be a decimal point.
    ended = text if re.search(r"(?<![0-9])[0-9]{1,3}\.\Z", text[-5:]) else text + " "
    return text[: max((match.end() for match in _SENTENCE.finditer(ended)), default=0)]
