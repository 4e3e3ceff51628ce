"""Made-up contracts. Their questions say "this agreement", so only a prompt that names one can be answered."""

import csv
import random
from dataclasses import dataclass

from standin.firms import SYLLABLES, TOPICS

LAWS = ["Delaware", "Ontario", "Scotland", "Texas", "Bavaria", "Victoria", "Nevada"]
NON_COMPETE = "The Supplier shall not compete with the Buyer for two years."


@dataclass
class Contract:
    path: str
    parties: list[str]
    law: str
    fee: int
    non_compete: bool
    #: None where the contract is silent on it.
    renewal: str | None
    text: str

    @property
    def preamble(self):
        return f"This agreement is made between {self.parties[0]}, {self.parties[1]} and {self.parties[2]}."

    @property
    def summary(self):
        return f"{self.preamble} The yearly fee is {self.fee} dollars. It is governed by the law of {self.law}."

    def row(self, question, answer, **more):
        return {"question": question, "answer": answer, "document": self.path, **more}


def make_contracts(folder, count=30, paragraphs=6, with_non_compete=None):
    """Write the contracts. The first `with_non_compete` of them have that clause; by default, every third has."""
    rng, contracts = random.Random(1), []
    names = rng.sample(
        [f"{(a + b + c).title()} Ltd" for a in SYLLABLES for b in SYLLABLES for c in SYLLABLES], 3 * count
    )
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(count):
        has_clause = number % 3 == 0 if with_non_compete is None else number < with_non_compete
        renewal = f"{number % 5 + 2} years" if number % 4 else None
        parties, law = names[3 * number : 3 * number + 3], LAWS[number % len(LAWS)]
        contract = Contract(f"contract-{number:03}.txt", parties, law, 1000 + 37 * number, has_clause, renewal, "")
        vocabulary = list(TOPICS.values())[number % 3].split()
        body = [
            " ".join(" ".join(rng.choices(vocabulary, k=9)).capitalize() + "." for _ in range(4))
            for _ in range(paragraphs * (1 + number % 3))
        ]
        clauses = [f"The yearly fee is {contract.fee} dollars.", f"It is governed by the law of {law}."]
        clauses += [NON_COMPETE] * has_clause + [f"It renews for {renewal}."] * bool(renewal)
        for clause in clauses:
            body.insert(rng.randrange(len(body) + 1), clause)
        contract.text = "\n\n".join([contract.preamble, *body])
        (folder / contract.path).write_text(contract.text, encoding="utf-8")
        contracts.append(contract)
    return contracts


def save_sheet(path, contracts):
    """Write a contract a row and a question a column, with the headers and cells of CUAD's sheet."""
    titles = ["Parties", "Governing Law", "Non-Compete", "Renewal Term"]
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["Filename", *(header for title in titles for header in (title, f"{title}-Answer"))])
        for c in contracts:
            parties = [c.parties, "; ".join(f'{party} ("Party {n}")' for n, party in enumerate(c.parties, 1))]
            law = [[f"It is governed by the law of {c.law}."], c.law]
            clause = [[NON_COMPETE], "Yes"] if c.non_compete else [[], "No"]
            renewal = [[f"It renews for {c.renewal}."], c.renewal] if c.renewal else [[], ""]
            writer.writerow([c.path.replace(".txt", ".pdf"), *parties, *law, *clause, *renewal])
    return path
