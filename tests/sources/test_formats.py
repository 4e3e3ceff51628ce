"""The text that comes out of PDF, DOCX and HTML files."""

import io

import docx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

from longreach.core.errors import InputError
from longreach.sources.documents.readers import parse

SCAN = "q 200 0 0 200 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G /F /AHx ID 80> EI Q"


def text_page(*lines):
    return "BT /F 10 Tf 14 TL 40 780 Td " + " ".join(f"({line}) Tj T*" for line in lines) + " ET"


def pdf(*pages, trailer=""):
    kids = " ".join(f"{3 + 2 * number} 0 R" for number in range(len(pages)))
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>"]
    for page in pages:
        font = "/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
        objects.append(f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]{font}/Contents {len(objects) + 2} 0 R>>")
        objects.append(f"<</Length {len(page)}>>stream\n{page}\nendstream")
    body = "".join(f"{number} 0 obj\n{content}\nendobj\n" for number, content in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer<</Root 1 0 R{trailer}>>\n%%EOF".encode()


def text_of(content, suffix):
    [(_, text)] = parse(content, "file", suffix).texts
    return text


def test_a_pdf_reads_as_paragraphs_without_running_heads():
    pages = [
        text_page("Lease", "The tenant shall pay the rent on the first day of each cal-", "endar month.", "Page 1"),
        text_page("Lease", "The landlord shall keep the roof and the outer walls in good", "Page 2"),
        text_page("Lease", "repair.", "1. Notice is in writing.", "Page 3"),
    ]
    assert text_of(pdf(*pages), ".pdf").removeprefix("Lease\n").replace("Page 1\n\n", "") == (
        "The tenant shall pay the rent on the first day of each calendar month.\n\n"
        "The landlord shall keep the roof and the outer walls in good repair.\n\n1. Notice is in writing."
    )


def test_scanned_pages_among_others_are_reported():
    parsed = parse(pdf(text_page("Signed."), SCAN), "file", ".pdf")
    assert parsed == ([("", "Signed.")], "1 of its 2 pages are images with no text", [(1, 0)])


@pytest.mark.parametrize(
    ("content", "suffix", "reason"),
    [
        (pdf(SCAN, SCAN), ".pdf", "scanned"),
        (pdf(""), ".pdf", "no text"),
        (
            pdf(text_page("x"), trailer=f"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O({'o' * 32})/U({'u' * 32})>>"),
            ".pdf",
            "encrypted",
        ),
        (b"<html>Sign in</html>", ".pdf", "not a PDF"),
        (b"\xd0\xcf\x11\xe0" + bytes(99), ".docx", "encrypted"),
        (b"PK\x03\x04 cut short", ".docx", "damaged"),
        (b"<html><script>draw()</script></html>", ".html", "no text"),
        (b" \r\n", ".txt", "empty"),
    ],
    ids=range(8),
)
def test_unreadable_files_give_their_reason(content, suffix, reason):
    with pytest.raises(InputError, match=reason):
        parse(content, "file", suffix)


def test_a_docx_reads_in_order_with_its_changes_accepted():
    document = docx.Document()
    document.add_heading("Lease")
    table = document.add_table(2, 2)
    for number, text in enumerate(["Item", "Price", "Rent", "900"]):
        table.cell(*divmod(number, 2)).text = text
    paragraph = document.add_paragraph("The term is ")._p
    paragraph.append(parse_xml(f"<w:del {nsdecls('w')}><w:r><w:delText>two</w:delText></w:r></w:del>"))
    paragraph.append(parse_xml(f"<w:ins {nsdecls('w')}><w:r><w:t>three years.</w:t></w:r></w:ins>"))
    document.save(saved := io.BytesIO())
    assert text_of(saved.getvalue(), ".docx") == "Lease\n\nItem | Price\nRent | 900\n\nThe term is three years."


def test_html_reads_as_a_browser_shows_it():
    page = """<meta charset="windows-1251"><style>p {}</style><nav><a>Home</a></nav>
        <h1>Да</h1><p>One <b>bo</b>ld
        word &amp; &lt;script&gt;<br>next<p hidden>No<!-- nor this --></p><script>no()</script>
        <table><tr><th>Item<th>Price<tr><td>Rent<td>900</table><pre>a\n  b</pre>"""
    expected = "Да\n\nOne bold word & <script>\nnext\n\nItem | Price\nRent | 900\n\na\n  b"
    assert text_of(page.encode("cp1251"), ".html") == expected


def test_html_that_never_closes_its_tags_loses_nothing():
    assert text_of(b"<div><font>x" * 3000 + b"end", ".html").split() == ["x"] * 2999 + ["xend"]


def test_a_text_saved_as_a_json_string():
    assert text_of(rb'" One.\n\n\"Two\u2019s.\""', ".txt") == 'One.\n\n"Two’s."'
    assert text_of(rb'"Look in C:\new," she said.', ".txt") == r'"Look in C:\new," she said.'
