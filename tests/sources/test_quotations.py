"""A quotation is found in any layout, and in no other wording."""

import random

import pytest

from longreach.sources.questions.question import Question
from longreach.sources.questions.quote_search import LooseText
from longreach.tasks.documents.evidence import is_quoted
from longreach.tasks.documents.library import open_library
from standin.reports import as_pdf

CLAUSE = "Harbour Ltd shall not pay Ann Lee more than $1,500 within 15 days of the audit that Bo Ray signs."
TABLE = [
    ["Item", "2022", "2021"],
    ["Net sales", "1,577", "1,373"],
    ["Cost of goods sold", "912", "850"],
    ["Depreciation and amortization", "41.5", "39.0"],
]
HEAD = f"""Terms of the audit for the coming year.

{CLAUSE} Quay Ltd shall pay Cy Fox no later than May.^(a) The margin fell by -5% to < 12 points over the whole year.
The lease of the yard is long-
term, and the tenant is
not liable for any damage by storm or flood.

THE  SELLER  SHALL  NOT  BE  LIABLE  FOR  ANY  LOSS  OF  PROFIT  OR  DATA

Der Umsatz der Gesellschaft stieg im letzten Jahr um 1,5 Millionen Euro. 供应商不得在未经书面同意的情况下转让本合同。

Buyer of the goods | Ann Lee
Seller of the goods named above | Bo Ray
"""


def is_found(quote, text, pages=()):
    document = LooseText(text, pages)
    return bool(document.find(quote, exact=True) or document.find(quote, exact=False))


def report(border=" | "):
    return f"{HEAD}\n" + "\n".join(border.join(row) for row in TABLE) + "\n\nThe board thanks all staff."


@pytest.mark.parametrize(
    "quote",
    [
        CLAUSE.replace("Ann Lee", "Ann Low"),
        CLAUSE.replace("Harbour", "Quay"),
        CLAUSE.replace("Ray signs", "Ray refuses"),
        CLAUSE.replace("Ann Lee", "Cy Fox"),
        CLAUSE.replace("not ", ""),
        CLAUSE.replace("not ", "never "),
        CLAUSE.replace("more", "less"),
        CLAUSE.replace("signs", "never signs"),
        f"Not {CLAUSE}",
        CLAUSE.replace("Ann Lee", "@").replace("Bo Ray", "Ann Lee").replace("@", "Bo Ray"),
        CLAUSE.replace("15 days", "150 days"),
        CLAUSE.replace("15 days", "1-5 days"),
        CLAUSE.replace("$", "€"),
        CLAUSE.replace("not ", "") + " Quay Ltd shall not pay Cy Fox no later than May.",
        "-15 days of the audit that Bo Ray signs",
        "The margin fell by 5% to < 12 points over the whole year.",
        "The margin fell by -5% to > 12 points over the whole year.",
        "and the tenant is liable for any damage by storm or flood",
        "and the tenant is\nreally\nnot liable for any damage by storm or flood",
        "THE SELLER SHALL BE LIABLE FOR ANY LOSS OF PROFIT OR DATA",
        "Der Umsatz der Gesellschaft stieg im letzten Jahr um 15 Millionen Euro.",
        "Der Umsatz der Gesellschaft stieg im letzten Jahr nicht um 1,5 Millionen Euro.",
        "供应商得在未经书面同意的情况下转让本合同。",
        "Buyer of the goods Bo Ray Seller of the goods named above Ann Lee",
        "Seller of the goods named above Ann Lee",
        "Net sales 912 850 Cost of goods sold 1,577 1,373",
        "Net sales 1,373 1,577 Cost of goods sold 912 850",
        "Item 2022 Net sales 1,373 Cost of goods sold 912",
        "Net sales 1,577 1,373 Cost of goods sold 41.5 850",
        "Net sales 1,577 1,373 Cost of goods 912 850",
    ],
)
def test_another_wording_is_not_found(quote):
    assert not is_found(quote, report())


@pytest.mark.parametrize(
    "quote",
    [
        CLAUSE.replace(" ", ""),
        CLAUSE.replace("within", "with-\nin").replace("$1,500", "$ 1500"),
        "Quay Ltd shall pay Cy Fox no later than May. The margin fell by −5% to <12 points",
        "The lease of the yard is longterm, and the tenant is not liable",
        "Buyer of the goods\nSeller of the goods named above\nAnn Lee\nBo Ray",
    ],
)
def test_other_spacing_hyphens_and_marks_are_found(quote):
    assert is_found(quote, report())


@pytest.mark.parametrize("border", [" | ", "\t", "    ", " "])
@pytest.mark.parametrize(
    "quote",
    [
        "\n".join(cell for column in zip(*TABLE, strict=True) for cell in column),
        " ".join(f"{row[0]} {row[2]}" for row in TABLE),
        "Net sales Cost of goods sold Depreciation and amortization 2022 1,577 912 41.5",
        "Cost of goods sold 912 850\nDepreciation and 41.5 39.0\namortization\nThe board thanks",
    ],
)
def test_another_layout_of_a_table_is_found(quote, border):
    assert is_found(quote, report(border))


def test_only_a_page_break_may_add_lines():
    first, second = "The tenant of the yard by the old harbour is", " liable for any damage by storm or by flood."
    quote = f"{first}\nPage 7\n{second}"
    assert is_found(quote, first + second, [0, len(first) + 1])
    assert not is_found(quote, first + second, [0])
    assert not is_found(f"{first} not{second}", first + second, [0, len(first) + 1])


def test_one_changed_word_in_a_long_quotation_is_noticed():
    rng = random.Random(0)
    vocabulary = [f"{a}{b}{c}" for a in "bdfgk" for b in ("ar", "en", "il", "os") for c in ("ma", "te", "vu")]
    sentences = [" ".join(rng.choices(vocabulary, k=12)).capitalize() + "." for _ in range(40)]
    text, words = " ".join(sentences), " ".join(sentences[10:22]).split()
    assert is_found("\n".join(words), text)
    for place in rng.sample(range(1, len(words) - 1), 20):
        before, word, after = words[:place], words[place], words[place + 1 :]
        for middle in (["Halvorsen"], ["not", word], []):
            assert not is_found(" ".join([*before, *middle, *after]), text)


def test_a_quotation_may_have_the_header_and_the_number_of_its_pdf_page(tmp_path):
    (tmp_path / "terms.pdf").write_bytes(as_pdf(["The terms of the audit follow.", CLAUSE, "The board agrees."]))
    question = Question("Who signs?", ("Bo Ray",), ("terms.pdf",))
    assert is_quoted(open_library(str(tmp_path)), question, f"Table of Contents\n{CLAUSE}\n2")


@pytest.mark.parametrize(
    ("quote", "found"),
    [
        ("Harbour Ltd shall … pay Ann Lee more than $1,500", False),
        ("Harbour Ltd [...] pay Ann Lee more than $1,500", False),
        ("Harbour Ltd shall not pay … more than $1,500", True),
    ],
)
def test_an_ellipsis_does_not_stand_for_a_negation(tmp_path, quote, found):
    (tmp_path / "terms.txt").write_text(CLAUSE)
    assert is_quoted(open_library(str(tmp_path)), Question("How much?", ("$1,500",), ("terms.txt",)), quote) == found
