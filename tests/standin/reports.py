"""Long made-up annual reports. Each sentence carries its firm and its number, so a prompt's order can be checked."""

import json
import random
import re
import textwrap

from standin.firms import TOPICS

FIRMS = ("Barden", "Folgir", "Humjas")
#: The paragraphs in which a report names the auditor of one of its subsidiaries.
FACTS = (3, 14, 30, 45, 58)
PARAGRAPHS = 60


def subsidiary(firm, paragraph):
    return f"{firm}{'ABCDE'[FACTS.index(paragraph)]}"


def auditor(firm, paragraph):
    return f"Vem{firm[::-1].lower()}{'abcde'[FACTS.index(paragraph)]} Partners"


def fact(firm, paragraph):
    return f"The auditor of {subsidiary(firm, paragraph)} Ltd is {auditor(firm, paragraph)}."


def paragraphs(firm):
    rng, words = random.Random(firm), list(TOPICS.values())[FIRMS.index(firm)].split()
    found = [f"Annual report of {firm} Holdings. Yes, it has 3 parts."]
    for number in range(1, PARAGRAPHS):
        sentences = [f"Note {firm[0]}{4 * number + n} covers {' '.join(rng.choices(words, k=9))}." for n in range(4)]
        sentences[2:2] = [fact(firm, number)] if number in FACTS else []
        found.append(" ".join(sentences))
    return found


def make_reports(folder):
    """Writes three reports of about 5,000 tokens under `folder`."""
    folder.mkdir(exist_ok=True)
    for firm in FIRMS:
        (folder / f"{firm}_2024.txt").write_text("\n\n".join(paragraphs(firm)), encoding="utf-8")


def row(firm, paragraph, **changes):
    """A line of a question set. A change to None takes the column away."""
    question = f"Who is the auditor of {subsidiary(firm, paragraph)} Ltd?"
    found = {"question": question, "answer": auditor(firm, paragraph), "doc_name": f"{firm}_2024"}
    found |= {"evidence": fact(firm, paragraph)} | changes
    return {key: value for key, value in found.items() if value is not None}


def all_rows(**changes):
    return [row(firm, paragraph, **changes) for firm in FIRMS for paragraph in FACTS]


def confirming_judge(prompt):
    """A `script` that says whether passages suffice, by looking for the sentence that the question asks about."""
    if not prompt.startswith("Decide whether the passages"):
        return None
    shown, question = prompt.split("\nQuestion: ")
    asked = re.search(r"auditor of \w+ Ltd", question)
    clues = [f"{asked[0]} is"] if asked else ["41 staff", "dividend of 4"]
    needed = [n for n, text in enumerate(shown.split("[Passage ")) if any(clue in text for clue in clues)]
    return json.dumps({"reason": "I looked.", "enough": bool(needed), "needed": needed})


def as_pdf(pages):
    """A PDF with one text on each page."""
    font = "/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Courier>>>>>>"
    kids = " ".join(f"{3 + 2 * number} 0 R" for number in range(len(pages)))
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>"]
    for text in pages:
        drawn = "BT /F 10 Tf 12 TL 40 700 Td " + "".join(f"({line}) Tj T* " for line in textwrap.wrap(text)) + "ET"
        objects += [f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]{font}/Contents {len(objects) + 2} 0 R>>"]
        objects += [f"<</Length {len(drawn)}>>stream\n{drawn}\nendstream"]
    body = "".join(f"{number} 0 obj\n{content}\nendobj\n" for number, content in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer<</Root 1 0 R>>\n%%EOF".encode()
