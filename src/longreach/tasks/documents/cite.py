"""Answers with a citation: the right source, and a quotation that is really there."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

from longreach.core.calls import Steps
from longreach.core.problem import Frame, Problem, Score
from longreach.core.seeds import Draw, seeded
from longreach.languages.language import languages
from longreach.scoring.judging.judge import own_words
from longreach.scoring.plain_text import plain
from longreach.scoring.short_answer import read_short_answer
from longreach.sources.questions.quotes import find_quote, folded
from longreach.tasks.base import task
from longreach.tasks.documents.qa import DocQA

#: The field that each label of any language begins.
_LABELS = {"quotation": "quote"} | {
    language.documents[field].lower(): field
    for language in languages().values()
    for field in ("answer", "source", "quote")
}
_FIELD = re.compile(rf"(?:^[ \-{{\"\d.]{{0,4}}|(?<=[ \"。]))({'|'.join(_LABELS)})\"? ?[:：]", re.I | re.MULTILINE)
_QUOTE_ENDED = re.compile(rf"(?i)(?:{'|'.join(k for k, field in _LABELS.items() if field == 'quote')})\W{{0,5}}\w.*\n")
_MISQUOTED = "the quotation is not in the right document"
_CITATION = ("source", "quote")
# A quotation of fewer words than this occurs in many documents by chance.
_FEWEST_WORDS = 3


@task("doc-cite")
class DocCite(DocQA):
    """Answer from your documents, name the right one, and quote words that are really in it."""

    passages_only = True

    def heading(self, source: str) -> str:
        return f"[Document {self._numbers[source]}]\n"

    def problem(self, draw: Draw) -> Problem:
        problem = super().problem(draw)
        source = self.source_of(self.library.by_id[problem.data["documents"][0]])
        return replace(problem, data={**problem.data, "source": str(self._numbers[source])})

    def frame(self) -> Frame:
        frame = super().frame()
        return replace(frame, template=self.phrasebook.documents["cite"], max_tokens=max(frame.max_tokens, 320))

    def read(self, reply: str, finished: bool) -> str | None:
        if not finished and not _QUOTE_ENDED.search(plain(reply)):
            return None  # The reply was cut off, perhaps before its citation.
        fields = _fields(reply)
        answer, source, quote = read_short_answer(fields["answer"]), *(fields[k].split("\n")[0] for k in _CITATION)
        return answer and f"{answer}\nSource: {source}\nQuote: {quote}"

    def assess(self, problem: Problem, answer: str | None, reply: str, judge: str | None) -> Steps[Score | str]:
        fields = _fields(reply)
        # The quotation holds the gold whatever the answer says, so the judge sees the answer alone.
        score = yield from super().assess(problem, answer, fields["answer"], judge)
        if isinstance(score, str):
            return score
        source = set(re.findall(r"\d+", fields["source"].split("\n")[0])) == {problem.data["source"]}
        quoted = any(_quoted(fields["quote"], piece) for piece in problem.evidence)
        metrics = {"right_answer": score.value, "right_source": float(source)}
        metrics |= {"real_quote": float(quoted)} if fields["quote"] else {}
        faults = [fault for fault, right in (("the source is wrong", source), (_MISQUOTED, quoted)) if not right]
        failure = "refusal" if score.failure == "refusal" and not fields["quote"] else "other"
        value = 0 if faults else score.value
        return Score(value, metrics, failure if value < 1 else None, "; ".join([score.reason, *faults]))

    def trace(self, problem: Problem, answer: str | None, score: Score, filler: Callable[[], str]) -> Score:
        """Rescore a quotation that is in the filler: right if from the cited right document, else wrong but not
        invented.
        """
        quote = _fields(answer or "")["quote"]
        if score.metrics.get("real_quote") != 0 or not _quoted(quote, text := filler()):
            return score
        metrics = {**score.metrics, "real_quote": 1.0}
        _, *headed = re.split(r"\[Document (\d+)\]\n", text)
        own = [text for number, text in zip(headed[::2], headed[1::2], strict=True) if number == problem.data["source"]]
        if not any(_quoted(quote, text) for text in own):
            return replace(score, metrics=metrics, failure="filler")
        value = metrics["right_answer"] * metrics["right_source"]
        return Score(value, metrics, "other" if value < 1 else None, score.reason.removesuffix(f"; {_MISQUOTED}"))

    @cached_property
    def _numbers(self) -> dict[str, int]:
        """A random number of fixed width for each document, shown because a file's name can give the answer away."""
        names = list(dict.fromkeys(map(self.source_of, self.library.collection.documents)))
        least = 10 ** max(len(str(len(names))), 3)
        return dict(zip(names, seeded("citations").sample(range(least, 10 * least), len(names)), strict=True))


def _fields(reply: str) -> dict[str, str]:
    """Split a reply into answer, source and quote.

    Without "Answer:", the answer is the text before the other labels.
    """
    lead, *rest = _FIELD.split(own_words(reply))
    found: dict[str, str] = {}
    for label, text in zip(rest[::2], rest[1::2], strict=True):
        found.setdefault(_LABELS.get(label.lower(), "answer"), text.strip())
    return {"answer": lead.strip(), "source": "", "quote": ""} | found


def _quoted(quote: str, text: str) -> bool:
    """Return whether the quotation occurs in the text, ignoring a remark after its closing mark or on a later line."""
    line = quote.split("\n")[0]
    marked = re.match(r"[\"“„«「](.+)[\"”“»」]", line)
    words = marked[1] if marked else line
    return len(folded(words).split()) >= _FEWEST_WORDS and find_quote(words, text) is not None
