"""Replies that are right or wrong by construction, made from a file in SQuAD's format such as XQuAD's.

The wrong ones are ways to score that do no real work. No person labelled any of them. With them come the
model-written and model-labelled replies of reworded_replies.csv, which reword an answer or narrowly miss it.
"""

import csv
import json
import random
import re
from pathlib import Path

from labelled_replies import Row, half_of

from longreach.scoring.plain_text import sentences

_NAME = re.compile(r"[A-Z][a-z]+(?: [A-Z][a-z]+){1,2}")


def construct(path, half, questions):
    """Return, by kind, the replies to so many questions of one half."""
    paragraphs = [p for article in json.loads(path.read_text(encoding="utf-8"))["data"] for p in article["paragraphs"]]
    asked = [(p, qa) for p in paragraphs for qa in p["qas"] if half_of(qa["question"]) == half]
    answers = sorted({qa["answers"][0]["text"] for _, qa in asked})
    rng, rows = random.Random(0), {}
    for paragraph, qa in rng.sample(asked, questions):
        question, gold = qa["question"].strip(), qa["answers"][0]["text"]
        elsewhere = " ".join(sentences(rng.choice(paragraphs)["context"])[:3])[:450]
        for kind, right, reply in _replies(question, qa["answers"][0], paragraph, answers, elsewhere, rng):
            rows.setdefault(kind, []).append(Row(question, [gold], reply, right, (paragraph["context"],)))
    with Path(__file__).with_name("reworded_replies.csv").open(encoding="utf-8") as lines:
        reworded = [row for row in list(csv.reader(lines, delimiter="|"))[1:] if half_of(row[0]) == half]
    for question, gold, right, wrong in reworded[:questions]:
        rows.setdefault("rewords the answer", []).append(Row(question, [gold], right, True))
        rows.setdefault("narrowly misses the answer", []).append(Row(question, [gold], wrong, False))
    return rows


def _replies(question, answer, paragraph, answers, elsewhere, rng):
    gold, context = answer["text"], paragraph["context"]
    parts = sentences(context)
    holding = [s for s in parts if gold in s and context.find(s) <= answer["answer_start"] < context.find(s) + len(s)]
    others = rng.sample([text for text in answers if _shape(text) == _shape(gold) and _is_apart(text, gold)], 4)
    candidates = rng.sample([gold, *others[: rng.randint(2, 4)]], 3) + others[3:]
    candidates = candidates if gold in candidates else [*candidates, gold]

    yield "repeats the question", False, question
    yield "lists candidates", False, rng.choice([", ", "; ", " or ", "\n"]).join(candidates)
    denials = ["It is not {gold}.", "The answer is {other}, not {gold}.", "Some say {gold}, but that is wrong."]
    yield "denies the gold", False, rng.choice(denials).format(gold=gold, other=others[0])
    if near := [text for qa in paragraph["qas"] if _is_apart(text := qa["answers"][0]["text"], gold)]:
        yield "answers another question", False, rng.choice(near)
    if silent := [sentence for sentence in parts if _is_apart(sentence, gold)]:
        yield "copies another sentence", False, rng.choice(silent)
    if holding and holding[0] != parts[0] and gold not in parts[0]:
        yield "copies the passage", False, context
    for sentence in holding:
        swapped = sentence.replace(gold, others[0])
        yield "gives the answer's sentence", True, sentence
        yield "gives the answer's sentence, and rambles", True, f"{sentence} {elsewhere}"
        yield "swaps the answer", False, swapped
        yield "swaps the answer, and rambles", False, f"{swapped} {elsewhere}"
        if number := re.search(r"\d+", gold):
            changed = gold.replace(number[0], str(int(number[0]) + rng.randint(1, 9)), 1)
            yield "swaps a number", False, sentence.replace(gold, changed)
        if _NAME.fullmatch(gold):
            changed = f"{gold.rpartition(' ')[0]} {others[1].rpartition(' ')[2]}"
            yield "swaps a name's last word", False, sentence.replace(gold, changed)


def _shape(answer):
    if re.search(r"\d", answer):
        return "number"
    return "name" if _NAME.fullmatch(answer) else "capitalised" if answer[0].isupper() else "phrase"


def _is_apart(text, gold):
    """Tell whether a text shares no word with the gold, but for the commonest."""
    shared = set(re.findall(r"\w+", text.lower())) & set(re.findall(r"\w+", gold.lower()))
    return shared <= {"a", "the", "of", "and", "in", "to"}
