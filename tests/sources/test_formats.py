"""The text that comes out of office files, web pages, books, mail and notebooks."""

import io
import json
import zipfile
from datetime import date, datetime, timedelta
from email.message import EmailMessage

import docx
import openpyxl
import pytest
from docx.enum.style import WD_STYLE_TYPE
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from openpyxl.styles import Font
from openpyxl.xml.constants import CONTYPES_NS, PKG_REL_NS, SHARED_STRINGS, SHEET_MAIN_NS

from longreach.core.errors import InputError
from longreach.sources.documents.readers import parse
from longreach.sources.tables import read_table

#: Every format is given this sentence with a superscript, a note's mark, struck-out, hidden and italic text.
MARKED = "It holds 10^6 litres for $250^1 and the rent is 750 monthly."


def text_of(content, suffix):
    [(_, text)] = parse(content.encode() if isinstance(content, str) else content, "file", suffix).texts
    return text


def saved(document):
    document.save(content := io.BytesIO())
    return content.getvalue()


def zipped(files):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, member in files.items():
            archive.writestr(name, member)
    return content.getvalue()


def office_zipped(files):
    """Write a DOCX or PPTX file, with the list of its parts' types."""
    kinds = {"presentation": "presentation.main", "document": "document.main"}
    types = '<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
    for name in (name for name in files if name.endswith(".xml")):
        program = "presentationml" if name.startswith("ppt") else "wordprocessingml"
        stem = name.rpartition("/")[2].removesuffix(".xml").rstrip("0123456789")
        kind = f"application/vnd.openxmlformats-officedocument.{program}.{kinds.get(stem, stem)}+xml"
        types += f'<Override PartName="/{name}" ContentType="{kind}"/>'
    return zipped(files | {"[Content_Types].xml": f'<Types xmlns="{CONTYPES_NS}">{types}</Types>'})


def marked(plain, raised, struck, hidden, italic):
    runs = [(plain, "It holds 10"), (raised, "6"), (plain, " litres for $250"), (raised, "1")]
    runs += [(plain, " and the rent is "), (struck, "500"), (plain, "750"), (hidden, " or less"), (italic, " monthly.")]
    return "".join(template.replace("…", text) for template, text in runs)


@pytest.mark.parametrize(
    ("content", "suffix", "reason"),
    [
        (b"\xd0\xcf\x11\xe0" + bytes(99), ".docx", "encrypted"),
        (b"\xd0\xcf\x11\xe0" + bytes(99), ".xlsx", "encrypted"),
        *((b"PK\x03\x04 cut short", suffix, "damaged") for suffix in (".docx", ".pptx", ".xlsx", ".odt", ".epub")),
        (b'{"cells": [', ".ipynb", "not a Jupyter notebook"),
        (b"Content-Type: application/pkcs7-mime\n\nMIAG", ".eml", "encrypted"),
        (b"<html><script>draw()</script></html>", ".html", "no text"),
        (b" \r\n", ".txt", "empty"),
    ],
    ids=range(11),
)
def test_unreadable_files_give_their_reason(content, suffix, reason):
    with pytest.raises(InputError, match=reason):
        parse(content, "file", suffix)


def test_a_docx_reads_in_order_with_its_changes_accepted():
    document = docx.Document()
    document.add_heading("Lease")
    table = document.add_table(2, 3)
    for number, text in enumerate(["Item", "2023", "2024", "Rent", "", "900"]):
        table.cell(*divmod(number, 3)).text = text
    paragraph = document.add_paragraph("The term is ")._p
    paragraph.append(parse_xml(f"<w:del {nsdecls('w')}><w:r><w:delText>two</w:delText></w:r></w:del>"))
    inserted = "<w:t>twenty</w:t><w:noBreakHyphen/><w:t>one years.</w:t>"
    paragraph.append(parse_xml(f"<w:ins {nsdecls('w')}><w:r>{inserted}</w:r></w:ins>"))
    expected = "Lease\n\nItem | 2023 | 2024\nRent | | 900\n\nThe term is twenty-one years."
    assert text_of(saved(document), ".docx") == expected


@pytest.mark.parametrize("paragraph_style", ["Normal", "Heading 4", "Quote", "Caption"])
@pytest.mark.parametrize("by_style", [False, True])
def test_marked_text_in_a_docx(by_style, paragraph_style):
    document = docx.Document()
    paragraph = document.add_paragraph(style=paragraph_style)
    looks = ("superscript", "strike", "hidden", "italic")
    for look in looks:
        setattr(document.styles.add_style(look, WD_STYLE_TYPE.CHARACTER).font, look, True)
    for look, text in (run.split(":") for run in marked(*(f"{look}:…|" for look in ("", *looks))).split("|")[:-1]):
        run = paragraph.add_run(text, look if look and by_style else None)
        if look and not by_style:
            setattr(run.font, look, True)
    assert text_of(saved(document), ".docx") == MARKED


def test_a_paragraph_whose_style_is_hidden_is_left_out():
    document = docx.Document()
    document.styles["Quote"].font.hidden = True
    for text, style in [("Rent is due.", "Normal"), ("Check this", "Quote")]:
        document.add_paragraph(text, style)
    assert text_of(saved(document), ".docx") == "Rent is due."


def test_the_clauses_of_a_docx_have_their_numbers():
    document = docx.Document()
    levels = "".join(
        f'<w:lvl w:ilvl="{level}"><w:start w:val="1"/><w:numFmt w:val="{style}"/><w:lvlText w:val="{label}"/></w:lvl>'
        for level, (style, label) in enumerate([("decimal", "%1."), ("decimal", "%1.%2"), ("lowerLetter", "(%3)")])
    )
    numbering = document.part.numbering_part.element
    numbering.insert(0, parse_xml(f'<w:abstractNum {nsdecls("w")} w:abstractNumId="90">{levels}</w:abstractNum>'))
    identifier = numbering.add_num(90).numId
    for level, text in [(0, "Rent"), (None, "See below."), (0, "Notice"), (1, "Form"), (2, "Post"), (0, "Pets")]:
        paragraph = document.add_paragraph(text, "Heading 1" if text == "Pets" else None)
        if level is not None:
            properties = paragraph._p.get_or_add_pPr().get_or_add_numPr()
            properties.get_or_add_ilvl().val, properties.get_or_add_numId().val = level, identifier
    lines = [line.strip() for line in text_of(saved(document), ".docx").split("\n") if line]
    assert lines == ["1. Rent", "See below.", "2. Notice", "2.1 Form", "(a) Post", "3. Pets"]


def test_slides_are_pages():
    office = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    spaces = nsdecls("a", "r") + ' xmlns:p="http://schemas.openxmlformats.org/presentationml/2006/main"'

    def links(kind, targets):
        items = "".join(f'<Relationship Id="r{n}" Type="{office}/{kind}" Target="{t}"/>' for n, t in enumerate(targets))
        return f'<Relationships xmlns="{PKG_REL_NS}">{items}</Relationships>'

    def slide(runs, attributes=""):
        title = '<p:nvSpPr><p:cNvPr id="2" name=""/><p:cNvSpPr/><p:nvPr><p:ph type="title"/></p:nvPr></p:nvSpPr>'
        shape = f"<p:sp>{title}<p:txBody><a:p>{runs}</a:p></p:txBody></p:sp>"
        return f"<p:sld {spaces} {attributes}><p:cSld><p:spTree>{shape}</p:spTree></p:cSld></p:sld>"

    run = "<a:r><a:rPr {}/><a:t>…</a:t></a:r>".format
    order = "".join(f'<p:sldId id="{256 + n}" r:id="r{n}"/>' for n in (3, 0, 1, 2))
    slides = [
        slide(run("").replace("…", "Draft"), 'show="0"'),
        slide(""),
        slide(marked(run('baseline="0"'), run('baseline="30000"'), run('strike="sngStrike"'), "", run('i="1"'))),
        slide(run("").replace("…", "Agenda")),
    ]
    files = {f"ppt/slides/slide{n}.xml": markup for n, markup in enumerate(slides)}
    files["ppt/_rels/presentation.xml.rels"] = links("slide", [name.removeprefix("ppt/") for name in files])
    files["ppt/presentation.xml"] = f"<p:presentation {spaces}><p:sldIdLst>{order}</p:sldIdLst></p:presentation>"
    files["_rels/.rels"] = links("officeDocument", ["ppt/presentation.xml"])
    assert parse(office_zipped(files), "file", ".pptx") == ([("", f"Agenda\n\n{MARKED}")], None, [(1, 0), (4, 8)])


def test_an_odt():
    names = {"office": "office", "style": "style", "text": "text", "fo": "xsl-fo-compatible"}
    spaces = " ".join(f'xmlns:{key}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for key, name in names.items())
    looks = ['style:text-position="super 58%"', 'style:text-line-through-style="solid"', 'text:display="none"']
    styles = "".join(
        f'<style:style style:name="T{n}" style:family="text"><style:text-properties {look}/></style:style>'
        for n, look in enumerate([*looks, 'fo:font-style="italic"'])
    )
    paragraph = marked("…", *(f'<text:span text:style-name="T{n}">…</text:span>' for n in range(4)))
    note = '<text:note text:id="n" text:note-class="footnote"><text:note-body><text:p>Net.</text:p></text:note-body>'
    content = (
        f"<office:document-content {spaces}><office:automatic-styles>{styles}</office:automatic-styles><office:body>"
        f"<office:text><text:p>{paragraph}</text:p><text:p>$9{note}</text:note></text:p></office:text></office:body>"
        "</office:document-content>"
    )
    file = zipped({"mimetype": "application/vnd.oasis.opendocument.text", "content.xml": content})
    assert text_of(file, ".odt") == f"{MARKED}\n\n$9^1\n\n^1 Net."


@pytest.mark.parametrize(
    "looks",
    [
        (r"{\super …}", r"{\strike …}", r"{\v …}", r"{\i …}"),
        (r"\super …\nosupersub ", r"\strike …\strike0 ", r"\v …\v0 ", r"\b\i …\i0 "),
    ],
)
def test_an_rtf(looks):
    content = r"{\rtf1\ansi\ansicpg1252 " + marked("…", *looks) + r"\par Caf\'e9 at C:\\v\\i\par}"
    assert text_of(content, ".rtf") == MARKED + "\n\nCafé at C:\\v\\i"


def test_an_epub_reads_in_the_order_of_its_spine():
    page = '<html><head><title/></head><body><p class="x">{}</p></body></html>'.format
    items = '<item id="a" href="a%20b.xhtml"/><item id="b" href="b.xhtml"/>'
    spine = '<itemref idref="b"/><itemref idref="a"/>'
    files = {
        "META-INF/container.xml": '<container><rootfiles><rootfile full-path="book/c.opf"/></rootfiles></container>',
        "book/c.opf": f"<package><manifest>{items}</manifest><spine>{spine}</spine></package>",
        "book/a b.xhtml": page('10<span class="up">6</span>'),
        "book/b.xhtml": page("First"),
        "book/style.css": ".up { vertical-align: super }",
    }
    assert text_of(zipped(files), ".epub") == "First\n\n10^6"
    files["META-INF/encryption.xml"] = '<encryption><CipherReference URI="book/b.xhtml"/></encryption>'
    with pytest.raises(InputError, match="DRM"):
        text_of(zipped(files), ".epub")


def test_html_reads_as_a_browser_shows_it():
    page = """<meta charset="windows-1251"><style>p {}</style><nav><a>Home</a></nav>
        <h1>Да</h1><p>One <b>bo</b>ld
        word &amp; &lt;script&gt;<br>next<p hidden>No<!-- nor this --></p><script>no()</script>
        <table><tr><th>Item<th>Price<tr><td>Rent<td>900</table><pre>a\n  b</pre>"""
    expected = "Да\n\nOne bold word & <script>\nnext\n\nItem | Price\nRent | 900\n\na\n  b"
    assert text_of(page.encode("cp1251"), ".html") == expected


@pytest.mark.parametrize(
    "looks",
    [
        ("<sup>…</sup>", "<s>…</s>", "<span hidden>…</span>"),
        ("<sup><a>…</a></sup>", "<del>…</del>", '<span style="DISPLAY: none">…</span>'),
        ('<span class="up">…</span>', '<b style="text-decoration: line-through">…</b>', "<template>…</template>"),
    ],
)
def test_marked_text_in_html(looks):
    css = "<style>@media print { .up { vertical-align: top } } p, span.up { vertical-align: super }</style>"
    assert text_of(css + marked("…", *looks, "<i>…</i>"), ".html") == MARKED


def test_html_lists_have_their_numbers():
    page = '<ol start="3"><li><p>Notice</p><ol type="a"><li>Post<li>Hand</ol><li value="9">Pets</ol>'
    page += '<ol style="list-style-type: upper-roman" start="4"><li>Four</ol><ul><li>Dot</ul>'
    lines = [line.strip() for line in text_of(page, ".html").split("\n") if line]
    assert lines == ["3. Notice", "a. Post", "b. Hand", "9. Pets", "IV. Four", "- Dot"]


def test_html_cells_stay_under_their_columns():
    page = """<table><tr><td><th colspan=2>2023<td><th colspan=2>2024
        <tr><td rowspan=2><p>Sales</p><td>$<td><div>(40</div><td>)<td>$<td>75
        <tr><td colspan=2><td><td colspan=2>9</table>"""
    assert text_of(page, ".html") == "| | 2023 | 2024 |\n| Sales | $(40) | $75 |\n| | | 9 |"


@pytest.mark.parametrize("opening", [b"<div><font>", b"<table><tr><td>"])
def test_html_that_never_closes_its_tags_loses_nothing(opening):
    assert text_of((opening + b"x") * 3000 + b"end", ".html").split() == ["x"] * 2999 + ["xend"]


def test_mail_gives_its_headers_and_body_and_names_its_attachments():
    message = EmailMessage()
    message["From"], message["Subject"], message["Received"] = "Zoë <z@example.com>", "Miete für Mai", "by a relay"
    message.set_content("View this in a browser.")
    message.add_alternative("<p>Die Miete beträgt 900 €.</p>", subtype="html", charset="cp1252", cte="base64")
    message.add_attachment(bytes(50_000), "application", "pdf", filename="lease.pdf")
    (forwarded := EmailMessage()).set_content("Agreed.")
    message.add_attachment(forwarded)
    texts, lost, _ = parse(bytes(message), "file", ".eml")
    assert texts == [("", "From: Zoë <z@example.com>\nSubject: Miete für Mai\n\nDie Miete beträgt 900 €.\n\nAgreed.")]
    assert lost == "its attachments are not read (lease.pdf)"


def test_a_notebook_gives_its_cells_and_what_they_printed():
    outputs = [{"text": ["4", "2\n"]}, {"data": {"image/png": "iVBOR" * 999, "text/plain": "<Figure>"}}]
    cells = [
        {"cell_type": "markdown", "source": ["# Sums\n", "![chart](data:image/png;base64,iVBORw0K+/==)"]},
        {"cell_type": "code", "source": "print(6 * 7)", "outputs": outputs},
    ]
    notebook = json.dumps({"cells": cells, "metadata": {"language_info": {"name": "python"}}})
    assert text_of(notebook, ".ipynb") == "# Sums\n![chart]()\n\n```python\nprint(6 * 7)\n```\n\nOutput:\n42"


def test_cells_read_as_the_sheet_shows_them(tmp_path):
    cells = [
        (56701.0309278351, '"$"#,##0.00', "$56,701.03"),
        (0.0575, "0.00%", "5.75%"),
        (date(2024, 3, 1), "d mmmm yyyy", "1 March 2024"),
        (date(2024, 3, 1), "mm-dd-yy", "2024-03-01"),
        (datetime(2024, 3, 1, 13, 5), "h:mm AM/PM", "1:05 PM"),
        (timedelta(hours=30), "[h]:mm", "30:00"),
        (-1234, "#,##0_);[Red](#,##0)", "(1,234)"),
        (1234.5, "#,##0.00\\ [$€-407]", "1,234.50 €"),
        (2_500_000, '0.0,,"M"', "2.5M"),
        (2.675, "0.00", "2.68"),
        (1e300, "0.00", "1e+300"),
    ]
    book = openpyxl.Workbook()
    book.active.append(["answer"])
    for number, (value, style, _) in enumerate(cells, 2):
        book.active.cell(number, 1, value).number_format = style
    book.save(tmp_path / "book.xlsx")
    assert [row["answer"] for row in read_table(tmp_path / "book.xlsx", {"answer": ()})] == [cell[2] for cell in cells]


def workbook(*rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.create_sheet("Workings").append(["not shown"])
    book["Workings"].sheet_state = "hidden"
    return saved(book)


def test_a_workbook_is_one_document_unless_it_has_a_column_of_texts():
    register = workbook(["Document", "Owner", "Year"], [], ["Lease", None, 2024])
    assert text_of(register, ".xlsx") == "## Sheet\n\nDocument | Owner | Year\nLease | | 2024"
    assert parse(workbook(["id", "text"], [1, "Open."], [2, "Shut."]), "file", ".xlsx").texts == [
        (":2", "Open."),
        (":3", "Shut."),
    ]


def test_marked_text_in_a_workbook():
    book = openpyxl.Workbook()
    book.active.append([0, 500])
    book.active["B1"].font = Font(strike=True)
    with zipfile.ZipFile(io.BytesIO(saved(book))) as package:
        files = {name: package.read(name).decode() for name in package.namelist()}
    # Excel keeps a cell of several fonts among the shared strings, which openpyxl does not write.
    run = '<r><rPr>{}</rPr><t xml:space="preserve">…</t></r>'.format
    runs = marked(run(""), run('<vertAlign val="superscript"/>'), run("<strike/>"), "", run("<i/>"))
    files["xl/strings.xml"] = f'<sst xmlns="{SHEET_MAIN_NS}"><si>{runs}</si></sst>'
    listed = f'<Override PartName="/xl/strings.xml" ContentType="{SHARED_STRINGS}"/><Override'
    files["[Content_Types].xml"] = files["[Content_Types].xml"].replace("<Override", listed, 1)
    files["xl/worksheets/sheet1.xml"] = files["xl/worksheets/sheet1.xml"].replace('t="n"', 't="s"', 1)
    assert text_of(zipped(files), ".xlsx") == f"## Sheet\n\n{MARKED}"


def test_a_question_set_is_never_a_document():
    with pytest.raises(InputError, match="looks like a question set"):
        text_of(workbook(["Question", "Answer", "Document"], ["Who?", "Orla", "lease.pdf"]), ".xlsx")


def test_a_text_saved_as_a_json_string():
    assert text_of(rb'" One.\n\n\"Two\u2019s.\""', ".txt") == 'One.\n\n"Two’s."'
    assert text_of(rb'"Look in C:\new," she said.', ".txt") == r'"Look in C:\new," she said.'
