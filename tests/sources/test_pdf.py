"""The text that comes out of a PDF. Each file is written here, so that the place of every word is known."""

import os
import subprocess
import sys
from itertools import accumulate

import pytest

from longreach.core.errors import InputError
from longreach.sources.documents import load_documents, parsing
from longreach.sources.documents.formats.pdf import pdf_pages

SCAN = "q 595 0 0 842 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G /F /AHx ID 80> EI Q "
LOGO = SCAN.replace("595 0 0 842", "90 0 0 40")
COURIER = "/Type/Font/Subtype/Type1/BaseFont/Courier"  # At 10 points, each character is 6 wide.
ITALIC = "/Type/Font/Subtype/Type1/BaseFont/Times-Italic"
UNMAPPED = (
    "/Type/Font/Subtype/Type0/BaseFont/X/Encoding/Identity-H/DescendantFonts[<</Type/Font/Subtype/CIDFontType2"
    "/BaseFont/X/CIDSystemInfo<</Registry(Adobe)/Ordering(Identity)/Supplement 0>>/DW 600>>]"
)
HEBREW = dict(zip("abcdefghij", "שכרדיהחומב", strict=True))


def at(x, y, text, size=10, font="F"):
    escaped = text.replace("(", r"\(").replace(")", r"\)")
    return f"BT /{font} {size} Tf {x} {y} Td ({escaped}) Tj ET "


def lines(*texts, x=40, y=780):
    return "".join(at(x, y - 12 * number, text) for number, text in enumerate(texts))


def row(y, label, *figures):
    """Figures are set flush right, in columns that end at 300, 400 and so on."""
    cells = (at(300 + 100 * column - 6 * len(text), y, text) for column, text in enumerate(figures) if text)
    return (at(40, y, label) if label else "") + "".join(cells)


def pdf(*pages, trailer="", page_entries="", catalog=""):
    names = "".join(f"/uni{ord(letter):04X}" for letter in HEBREW.values())
    hebrew = f"{COURIER}/Encoding<</Differences[97{names}]>>/FirstChar 32/LastChar 122/Widths[{'600 ' * 91}]"
    fonts = f"/Resources<</Font<</F<<{COURIER}>>/U<<{UNMAPPED}>>/H<<{hebrew}>>/I<<{ITALIC}>>>>>>"
    kids = " ".join(f"{3 + 2 * number} 0 R" for number in range(len(pages)))
    objects = [f"<</Type/Catalog/Pages 2 0 R{catalog}>>", f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>"]
    for page in pages:
        entries = f"/MediaBox[0 0 595 842]{fonts}{page_entries}/Contents {len(objects) + 2} 0 R"
        objects += [f"<</Type/Page/Parent 2 0 R{entries}>>", f"<</Length {len(page)}>>stream\n{page}\nendstream"]
    body = "".join(f"{number} 0 obj\n{content}\nendobj\n" for number, content in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer<</Root 1 0 R{trailer}>>\n%%EOF".encode()


def read(*pages, **options):
    return "\f".join(pdf_pages(pdf(*pages, **options), "file")[0])


def unmapped(text, y=700):
    return f"BT /U 10 Tf 40 {y} Td <{''.join(f'{ord(c) - 29:04X}' for c in text)}> Tj ET "


def test_paragraphs_run_over_lines_and_pages_without_running_heads(tmp_path):
    pages = [
        lines("Lease", "", "The tenant shall pay the rent on the first day of each cal-", "endar month."),
        lines("Lease", "", "The landlord shall keep the roof and the outer walls in good"),
        "",
        lines("Lease", "", "repair.", "1. Notice is in writing."),
    ]
    numbered = (page and page + at(280, 40, f"Page {number} of 4") for number, page in enumerate(pages, 1))
    (tmp_path / "lease.pdf").write_bytes(pdf(*numbered))
    [document] = load_documents(tmp_path).documents
    assert document.text == (
        "Lease\n\nThe tenant shall pay the rent on the first day of each calendar month.\n\n"
        "The landlord shall keep the roof and the outer walls in good repair.\n\n1. Notice is in writing."
    )
    assert document.pages == ((1, 0), (2, document.text.index("The landlord")), (4, document.text.index("repair")))


def test_each_part_knows_where_its_pages_start(tmp_path):
    pages = [lines(*(f"Fact {line} is on sheet {page}." for line in range(9))) for page in range(1, 7)]
    (tmp_path / "facts.pdf").write_bytes(pdf(*pages))
    parts = load_documents(tmp_path, part_size=500).documents
    assert len(parts) > 2
    for part in parts:
        offsets = [offset for _, offset in part.pages]
        assert offsets[0] == 0
        for (page, start), end in zip(part.pages, [*offsets[1:], None], strict=True):
            assert {fact[-2] for fact in part.text[start:end].split("\n") if fact} == {str(page)}


@pytest.mark.parametrize(
    "edges",
    [
        [(f"Invoice {1001 + n}", f"Total due: {total}") for n, total in enumerate((450, 9200, 77, 31000))],
        [(f"Invoice {1 + n}", "Total due: 450") for n in range(4)],
        [(str(2020 + n), str(total)) for n, total in enumerate((4, 2, 2, 1))],
        [(f"Claim {n}", verdict) for n, verdict in enumerate(("Paid", "Paid", "Refused", "Paid"))],
    ],
)
def test_first_and_last_lines_that_carry_facts_are_kept(edges):
    pages = read(*(lines(top, "Customer: Acme.", bottom) for top, bottom in edges)).split("\f")
    assert [page.split() for page in pages] == [f"{top} Customer: Acme. {bottom}".split() for top, bottom in edges]


def test_superscripts_stay_apart_from_their_numbers():
    line = at(40, 700, "It holds 10") + at(110, 700, " litres for $250") + at(210, 700, ", from the 1")
    marks = at(106, 704, "6", 7), at(206, 704, "1", 7), at(282, 704, "st", 7)
    assert read(line + "".join(marks)) == "It holds 10^6 litres for $250^1, from the 1st"
    assert read(at(40, 700, "CO") + at(52, 698, "2", 7)) == "CO2"


def test_struck_out_text_is_left_out_and_underlined_text_is_not():
    line = at(40, 700, "The rent is 500750 a month.")
    assert read(line + "112 702.5 18 0.6 re f") == "The rent is 750 a month."
    assert read(line + "112 698.5 18 0.6 re f") == "The rent is 500750 a month."
    assert read(line + "10 702.5 500 0.6 re f") == "The rent is 500750 a month."  # A chart's grid line.


def test_a_hyphen_at_the_end_of_a_line_is_kept_where_the_word_has_one():
    text = lines(
        "The long-term plan, which the board made, covers part AB-",
        "CD and all of the debts that were incurred under the long-",
        "term plan, as well as the rent that was due in each cal-",
        "endar year, by the calendar, and the pages numbered 10-",
        "12.",
    )
    assert {"AB-CD", "10-12."} <= set(words := read(text).split())
    assert (words.count("long-term"), "calendar" in words) == (2, True)


TABLE = [("", "2023", "2024"), ("Sales", "1,200", "1,350"), ("Grants", "", "75"), ("Tax", "(40)", "")]
TABLE_TEXT = "| | 2023 | 2024 |\n| Sales | 1,200 | 1,350 |\n| Grants | | 75 |\n| Tax | (40) | |"


def test_figures_stay_under_their_columns():
    page = "".join(row(700 - 14 * number, *cells) for number, cells in enumerate(TABLE))
    assert read(page) == TABLE_TEXT
    assert read(f"0 1 -1 0 860 0 cm {page}") == TABLE_TEXT


def test_a_table_that_is_drawn_column_by_column_is_read_row_by_row():
    cells = [("Item", "2023", "2024"), ("Sales", "1,200", "1,350"), ("Grants", "", "75"), ("Tax", "40", "45")]
    page = "".join(
        row(700 - 14 * number, *(text * (place == column) for place, text in enumerate(texts)))
        for column in range(3)
        for number, texts in enumerate(cells)
    )
    assert read(page) == "Item | 2023 | 2024\nSales | 1,200 | 1,350\nGrants | | 75\nTax | 40 | 45"


def test_currency_signs_note_marks_and_wrapped_labels_are_no_cells():
    page = at(40, 700, "Cash paid for") + at(40, 688, "interest") + at(230, 688, "$") + row(688, "", "(95)")
    page += at(303, 688, "$") + row(688, "", "", "7") + row(674, "Other", "12") + at(312, 677, "2", 6)
    assert read(page + row(674, "", "", "9")) == "Cash paid for interest | $(95) | $7\nOther | 12^2 | 9"


def test_a_vertical_rule_parts_cells_that_stand_close():
    page = at(40, 700, "Name Post") + at(40, 688, "Orla Head")
    assert read(page) == "Name Post\nOrla Head"
    assert read(page + "67 680 0.5 34 re f") == "Name | Post\nOrla | Head"


def test_dot_leaders_are_dropped_and_two_tables_keep_their_own_columns():
    page = at(40, 700, "Sales" + "." * 30) + row(700, "", "12", "13") + row(688, "Tax", "4", "5") + at(40, 676, "Staff")
    page += at(40, 664, "Name") + at(150, 664, "City") + at(40, 652, "Orla") + at(150, 652, "Cork")
    assert read(page) == "Sales | 12 | 13\nTax | 4 | 5\n\nStaff\n\nName | City\nOrla | Cork"


def test_columns_of_prose_are_read_one_after_the_other():
    left = (
        "The first column starts here and it goes on",
        "for a line or two before it comes to an end",
        "at the foot of the page, and",
    )
    right = ("then the second column takes the sentence up", "and carries it on until it has been finished", "at last.")
    assert read(lines(*left, x=20) + lines(*right, x=300)) == " ".join(left + right)


def test_a_loosely_justified_line_stays_in_its_paragraph():
    page = (
        at(40, 700, "The notice period is ninety days, and")
        + at(40, 688, "the tenant pays.")
        + at(152, 688, "Rent is due on the")
    )
    assert read(page + at(40, 676, "first day.")) == (
        "The notice period is ninety days, and the tenant pays. Rent is due on the first day."
    )


def test_boxes_that_are_drawn_in_any_order_are_read_from_the_top():
    page = at(40, 600, "Nationality:") + at(40, 700, "Gender:") + at(40, 580, "Irish") + at(40, 680, "Female")
    assert read(page).split() == ["Gender:", "Female", "Nationality:", "Irish"]


def letter_by_letter(x, y, text, widths, font="F"):
    lefts = accumulate((widths.get(letter, widths[""]) for letter in text), initial=x)
    return "".join(at(left, y, letter, font=font) for left, letter in zip(lefts, text, strict=False) if letter != " ")


def test_a_slanted_double_f_that_is_drawn_letter_by_letter_keeps_both():
    text = "one off and of effect"
    widths = {"": 5, " ": 2.5, "f": 2.4, "t": 2.78, "e": 4.44, "c": 4.44}
    assert read(letter_by_letter(40, 700, text, widths, "I")) == text


def test_a_narrow_space_that_is_drawn_as_a_shift_parts_two_words():
    page = "BT /I 10 Tf 40 700 Td [(so that) -190 (tomorrow the Department of) -200 (Labor pays)] TJ ET"
    assert read(page) == "so that tomorrow the Department of Labor pays"


def test_a_tall_narrow_table_that_is_drawn_letter_by_letter_has_whole_figures():
    page = "".join(
        letter_by_letter(x, y, "1033", {"": 6}) for y in range(700, 100, -6) for x in (40, 300) if y % 12 == 4
    )
    assert set(read(page).split()) == {"1033", "|"}


def test_text_off_the_page_or_drawn_twice_is_not_read_again():
    assert read(at(40, 700, "Bold") + at(900, 700, "draft") + at(40, 680, "x") + at(40.3, 700, "Bold")).split() == [
        "Bold",
        "x",
    ]


def test_right_to_left_text_is_in_reading_order():
    drawn = at(40, 700, "ahdgj 1200 fcedf cba", font="H")
    assert read(drawn) == "שכר הדירה 1200 בחדוש"


@pytest.mark.parametrize("catalog", ["", "/AcroForm<</Fields[]>>"])
def test_form_values_stand_beside_their_labels(catalog):
    widget = "<</Type/Annot/Subtype/Widget/F {}/Rect[{}]{}>>".format
    fields = [
        widget(4, "90 695 300 712", "/FT/Tx/T(tenant)/V(Orla Vance)"),
        widget(4, "76 675 88 690", "/FT/Btn/T(pets)/V/Yes/AS/Yes/AP<</N<</Yes 4 0 R>>>>"),
        widget(2, "90 600 300 612", "/FT/Tx/T(hidden)/V(internal)"),
        "<</Type/Annot/Subtype/FreeText/Rect[76 655 200 672]/Contents(3 May)>>",
    ]
    labels = at(40, 700, "Tenant:") + at(40, 680, "Pets:") + at(40, 660, "Date:")
    text = read(labels, page_entries=f"/Annots[{''.join(fields)}]", catalog=catalog)
    assert text.split("\n\n") == ["Tenant: Orla Vance", "Pets: [x]", "Date: 3 May"]


def test_pages_that_cannot_be_read_are_counted():
    texts, lost = pdf_pages(pdf(LOGO + lines("Signed."), SCAN, unmapped("The auditor is Hale")), "file")
    assert texts == ["Signed.", "", ""]
    assert "1 of its 3 pages are images" in lost
    assert "1 of its 3 pages have text in a font" in lost


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (pdf(SCAN, SCAN), "scanned"),
        (pdf(*[SCAN + at(40, 820, "Signed electronically, envelope 4F2A-77")] * 2), "scanned"),
        (pdf(unmapped("The auditor of Brill Limited is Hale and Partners.")), "fonts do not say"),
        (
            pdf(lines("x"), trailer=f"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O({'o' * 32})/U({'u' * 32})>>"),
            "encrypted",
        ),
        (b"<html>Sign in</html>", "not a PDF"),
    ],
    ids=range(5),
)
def test_unreadable_files_give_their_reason(content, reason):
    with pytest.raises(InputError, match=reason):
        pdf_pages(content, "file")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("arabic.pdf", "يقع المكتب الرئيسي في مدينة أبو ظبي منذ عام 1998 والسلام."),
        ("form.pdf", "Lease application. Name of tenant: Orla Vance"),
        ("superscripts.pdf", "The vat holds 10^6 litres. Rent is $250^1 a week."),
    ],
)
def test_files_from_other_programs(data, name, text):
    assert pdf_pages(data(f"awkward/{name}").read_bytes(), name) == ([text], None)


@pytest.fixture
def reports(tmp_path, monkeypatch):
    monkeypatch.setenv("LONGREACH_CACHE", str(tmp_path / "cache"))
    (folder := tmp_path / "docs").mkdir()
    for number in range(5):
        (folder / f"{number}.pdf").write_bytes(pdf(lines(f"Report {number}.")) if number != 2 else b"%PDF-1.4 cut")
    return folder


def test_workers_give_the_same_documents_from_a_script_with_no_main_guard(reports, tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "from longreach.sources.documents import load_documents, parsing\n"
        "parsing.WORKERS_AFTER = 0\n"
        f"collection = load_documents({str(reports)!r})\n"
        "print(collection.fingerprint(), len(collection.unread))\n",
        "utf-8",
    )
    environment = os.environ | {"LONGREACH_CACHE": str(tmp_path / "other")}
    done = subprocess.run([sys.executable, script], env=environment, capture_output=True, text=True, check=True)
    assert (done.stdout, done.stderr) == (f"{load_documents(reports).fingerprint()} 1\n", "")


def test_files_are_parsed_here_where_no_worker_can_start(reports, monkeypatch):
    monkeypatch.setattr(parsing, "WORKERS_AFTER", 0)
    monkeypatch.setattr(sys, "executable", str(reports / "absent"))
    assert [document.text for document in load_documents(reports).documents] == [f"Report {n}." for n in (0, 1, 3, 4)]
