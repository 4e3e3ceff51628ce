"""Made-up documents about firms, with questions that the stand-in can answer from the text alone."""

import json
import random
import re
from dataclasses import dataclass

from standin.judge import fair_judge, graded

__all__ = ["careful_writer", "fair_judge", "graded", "make_firms", "pair_row", "save_rows"]

SYLLABLES = ["bar", "den", "fol", "gir", "hum", "jas", "kel", "lor", "mun", "nix", "pol", "ras", "tov", "vem", "zad"]
TOPICS = {
    "ships": "hull cargo harbour anchor sailor voyage keel mast tide dock crew vessel",
    "bread": "flour oven dough yeast baker crust loaf pastry wheat butter rye bakery",
    "music": "violin chord melody concert piano rhythm choir opera drum tempo flute song",
}


@dataclass
class Firm:
    name: str
    topic: str
    auditor: str
    code: str
    #: The firm that supplies it.
    supplier: str
    text: str

    @property
    def path(self):
        return f"{self.topic}/{self.name}.{'md' if self.topic == 'music' else 'txt'}"

    @property
    def row(self):
        """A line of a question set."""
        quote = f"The auditor of {self.name} Ltd is {self.auditor}."
        question = f"Who is the auditor of {self.name} Ltd?"
        return {"question": question, "answer": self.auditor, "document": self.path, "quote": quote}


def make_firms(folder, count=30, sentences=6):
    """Writes a document for each firm under `folder`."""
    rng = random.Random(0)
    names = [(a + b + c).title() for a in SYLLABLES for b in SYLLABLES for c in SYLLABLES]
    names = rng.sample(names, 3 * count)
    firms = []
    for number, name in enumerate(names[:count]):
        topic = list(TOPICS)[number % 3]
        auditor, code = f"{names[count + number]} {names[2 * count + number]}", str(70_001 + 13 * number)
        supplier = names[(number + 1) % count]
        prose = [" ".join(rng.choices(TOPICS[topic].split(), k=8)).capitalize() + "." for _ in range(sentences)]
        prose.insert(sentences // 2, f"The auditor of {name} Ltd is {auditor}.")
        prose.insert(1, f"The supplier of {name} Ltd is {supplier} Ltd.")
        firm = Firm(name, topic, auditor, code, supplier, " ".join([*prose, f"The tax code of {name} Ltd is {code}."]))
        (folder / topic).mkdir(parents=True, exist_ok=True)
        (folder / firm.path).write_text(firm.text, encoding="utf-8")
        firms.append(firm)
    return firms


def pair_row(firms, number):
    """A question that needs the documents of a firm and of its supplier."""
    firm, supplier = firms[number], firms[(number + 1) % len(firms)]
    return {
        "question": f"Who is the auditor of the supplier of {firm.name} Ltd?",
        "answer": supplier.auditor,
        "document": [firm.path, supplier.path],
        "quote": [f"The supplier of {firm.name} Ltd is {supplier.name} Ltd.", supplier.row["quote"]],
    }


def save_rows(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return path


def careful_writer(prompt):
    """A `script` for a writer that asks about the first fact that it is shown. The solver answers its checks."""
    if "Write one quiz question" not in prompt:
        return fair_judge(prompt)
    if "<second>" in prompt:
        second, first = prompt.split("<second>")
        link = re.search(r"The supplier of (\w+) Ltd is (\w+) Ltd\.", first)
        fact = re.search(r"The auditor of \w+ Ltd is ([\w ]+)\.", second)
        question = f"Who is the auditor of the supplier of {link[1]} Ltd?"
        return json.dumps({"quote": link[0], "second_quote": fact[0], "question": question, "answer": fact[1]})
    fact = re.search(r"The (auditor|tax code) of (\w+) Ltd is ([\w ]+)\.", prompt)
    if not fact:
        return "There is nothing to ask about."
    return json.dumps({"quote": fact[0], "question": f"What is the {fact[1]} of {fact[2]} Ltd?", "answer": fact[3]})
