"""How a set's questions are put: which of them name their document, and what kind of reply each asks for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from longreach.core.problem import Frame, Problem
from longreach.core.results import WHOLE_DOCUMENT
from longreach.languages.language import Language
from longreach.sources.questions.question import Question
from longreach.tasks.documents.answer_keys import AnswerKey
from longreach.tasks.documents.outputs import LONG_FORMS
from longreach.tasks.documents.survey import Item

#: A set has long answers where over this share of them has over this many characters.
_LONG_SHARE, LONG_ANSWER = 0.1, 200
#: The values of the slice `evidence`.
EVIDENCE = ("passage", WHOLE_DOCUMENT)
#: A header of more words than this is an instruction, and not a label.
_LONGEST_LABEL = 7


@dataclass(frozen=True)
class Asking:
    """Nothing in a prompt may depend on a question's answer, so these choices are made for the whole set."""

    language: Language
    #: Whether the reference answers are explanations, which a short reply could never match.
    long: bool = False
    #: The kinds of reply that are asked for.
    forms: frozenset[str] = frozenset({"any"})
    #: Those of which some question has no answer. Each question of such a kind is told how to decline.
    declined: frozenset[str] = frozenset()
    #: Those of which every question names its document, since a "no" or a "not found" among them must.
    named: frozenset[str] = frozenset()
    has_whole: bool = False
    #: The most words of a summary.
    words: int = 0

    @classmethod
    def of(cls, items: Sequence[Item], language: Language, *, names: bool) -> "Asking":
        """Without `names`, documents have no headings, so no question can name one."""
        keys, whole = [item.key for item in items], [item.key for item in items if item.evidence.is_whole and names]
        return cls(
            language,
            names and has_long_answers(items),
            frozenset(key.form for key in keys) or frozenset({"any"}),
            frozenset(key.form for key in keys if key.scoring == "not-found"),
            frozenset(key.form for key in whole if key.scoring in ("yes-no", "not-found")),
            bool(whole),
            max((key.words for key in keys), default=0),
        )

    @property
    def is_plain(self) -> bool:
        """Whether every question has the same instruction."""
        return self.forms == {"any"} and not self.declined

    def frame(self) -> Frame:
        last_line = self.instruction(AnswerKey("any", ())) if self.is_plain else "{instruction}"
        tokens = max(1024 if self.long or self.forms & {*LONG_FORMS} else 256, 3 * self.words)
        return Frame(f"{self.language.documents['template']}\n{last_line}", max_tokens=tokens, joint="\n\n")

    def instruction(self, key: AnswerKey) -> str:
        """Return the line that says what kind of reply is wanted."""
        wording = self.language.documents
        name = ("long" if self.long else "short") if key.form == "any" else key.form.replace("-", "_")
        line = wording[name].replace("{words}", str(key.words)).replace("{schema}", key.outline)
        return f"{line} {wording['may_decline']}" if key.form in self.declined else line

    def worded(self, question: Question, key: AnswerKey) -> str:
        """Return a question's text. A column's header that is only a label, such as "Parties", is made a question."""
        text, wording = question.text, self.language.documents
        if not question.is_header or text.endswith(("?", "？", "؟", ".", "。")) or len(text.split()) > _LONGEST_LABEL:
            return text
        if key.form == "summary":
            return wording["summarise"]
        form = key.form.replace("-", "_") if key.form in ("yes-no", "all") else "any"
        return wording[f"column_{form}"].replace("{column}", text)

    def about(self, question: str, names: Sequence[str]) -> str:
        """Put the names of the documents that are meant before a question."""
        listed = ", ".join(f'"{" ".join(name.split())}"' for name in names)
        return self.language.documents["about"].format(name=listed, question=question) if names else question

    def posed(self, problem: Problem, item: Item, paths: Sequence[str]) -> Problem:
        """Give a problem its wording and its scoring. `paths` are the files of its evidence."""
        if self.is_plain and not self.has_whole:
            return problem
        question, evidence, key = item
        text, named = self.worded(question, key), paths if evidence.is_whole or key.form in self.named else []
        data = {
            "instruction": self.instruction(key),
            "scoring": key.scoring != "any" and key.scoring,
            "schema": question.schema,
            "words": key.words,
            "about": list(named),
            "bare question": named and text,
        }
        return replace(
            problem,
            question=self.about(text, named),
            gold=key.golds[0] if len(key.golds) == 1 else key.golds,
            chance=key.chance,
            slices={**problem.slices, "answer": (key.scoring,), "evidence": (EVIDENCE[evidence.is_whole],)},
            data={**problem.data, **{name: value for name, value in data.items() if value}},
        )


def has_long_answers(items: Sequence[Item]) -> bool:
    long = [min(map(len, key.golds)) > LONG_ANSWER for _, _, key in items if key.scoring == "any"]
    return sum(long) > _LONG_SHARE * len(long)
