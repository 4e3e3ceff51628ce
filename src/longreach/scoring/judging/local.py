"""The local judge: a logistic regression over an entailment model's output and a comparison of words.

It is the default judge's second step where no `--judge` is named and the model under test cannot judge.
"""

import math
from collections.abc import Sequence

from longreach.core.calls import Steps
from longreach.languages.detection import may_be_english
from longreach.scoring.first_answer import own_words
from longreach.scoring.json_and_tables import flattened
from longreach.scoring.judging.exam import EXAM, PASS_MARK
from longreach.scoring.judging.judge_verdicts import Verdict
from longreach.scoring.judging.signals import Signals, lists_candidates, read_signals
from longreach.scoring.plain_text import sentences
from longreach.scoring.short_answer import after_label
from longreach.scoring.words import normalize

#: The entailment model. Its commit is pinned, since the weights below were fitted to its output.
MODEL, COMMIT = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli", "6f5cf0a2b59cabb106aca4c287eed12e357e90eb"
#: How the reason of each of the local judge's verdicts begins.
DECIDED = "the local judge decided"
#: In characters, the longest texts on which the judge was measured.
LONGEST_QUESTION, LONGEST_GOLD, LONGEST_REPLY = 200, 200, 1_000

# Printed by benchmarks/judge_fit.py.
_BIAS = -0.82
_WEIGHTS = Signals(
    entailment=0.47,
    contradiction=-0.32,
    implied=1.47,
    recall=1.53,
    precision=0.28,
    stated=0.78,
    doubted=-1.57,
    other_value=-0.71,
    other_name=-1.3,
    surname=1.31,
)


def judge_locally(
    question: str, golds: Sequence[str], reply: str, evidence: Sequence[str] = ()
) -> Steps[Verdict | str]:
    """Return the local judge's verdict once it has passed the exam, or the reason why there is none."""
    return (yield from sit_local_exam()) or (yield from by_local_judge(question, golds, reply, evidence))


def sit_local_exam() -> Steps[str | None]:
    """Have the local judge grade the exam. Return None if it passes, and else why its verdicts cannot count."""
    right = 0
    for pair in EXAM:
        verdict = yield from by_local_judge(pair.question, [pair.gold], pair.reply)
        if isinstance(verdict, str):
            return verdict
        right += verdict.score == pair.right
    if right >= PASS_MARK:
        return None
    return (
        f"the local judge {MODEL} failed its exam: it graded {right} of {len(EXAM)} sample replies correctly, and "
        f"{PASS_MARK} are needed. Name a model with --judge MODEL, or match words alone with --judge contains"
    )


def by_local_judge(
    question: str, golds: Sequence[str], reply: str, evidence: Sequence[str] = ()
) -> Steps[Verdict | str]:
    """Ask the local judge, with no rules and no exam before it."""
    signals = yield from signals_or_verdict(question, golds, reply, evidence)
    if not isinstance(signals, list):
        return signals
    log_odds = _BIAS + max(sum(w * value for w, value in zip(_WEIGHTS, each, strict=True)) for each in signals)
    probability = 1 / (1 + math.exp(-log_odds))
    finding = "gives" if log_odds > 0 else "does not give"
    return Verdict(float(log_odds > 0), f"{DECIDED} that the reply {finding} the gold (P(right) = {probability:.2f})")


def signals_or_verdict(
    question: str, golds: Sequence[str], reply: str, evidence: Sequence[str] = ()
) -> Steps[list[Signals] | Verdict | str]:
    """Return the reply's signals for each gold, or a verdict that needs none, or why there can be no verdict."""
    answer = _before_copying_on(after_label(flattened(own_words(reply))), evidence)
    for name, text, longest in (
        ("a question", question, LONGEST_QUESTION),
        ("a gold", max(golds, key=len), LONGEST_GOLD),
        ("a reply", answer, LONGEST_REPLY),
    ):
        if len(text) > longest:
            return unmeasured(f"{name} of over {longest:,} characters")
    if not (may_be_english(" ".join([question, *golds])) and may_be_english(answer)):
        return unmeasured("languages other than English")
    if lists_candidates(question, golds, answer):
        return Verdict(0, f"{DECIDED} that the reply lists several candidates")
    return (yield from read_signals(question, golds, answer))


def unmeasured(what: str) -> str:
    """Word the reason for no verdict on a kind of text that the judge was not measured on."""
    return f"the rules cannot decide, and the local judge was not measured on {what}; name a model as --judge"


def _before_copying_on(answer: str, evidence: Sequence[str]) -> str:
    """Of a reply that copies out the evidence, keep the sentence that it chose to start with.

    The whole passage holds the answer to every question about it.
    """
    parts = sentences(answer)
    source = normalize(" ".join(evidence))
    copied = len(parts) > 1 and all(normalize(part) in source for part in parts[:2])
    return parts[0] if copied else answer
