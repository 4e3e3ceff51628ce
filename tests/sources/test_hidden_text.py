"""What a document does not show is not read, in any format. `OLD` marks each hidden text."""

import io
import zipfile

import docx
import openpyxl
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from openpyxl.xml.constants import PKG_REL_NS
from sources.test_formats import office_zipped, saved, text_of, zipped

from longreach.core.errors import InputError
from longreach.sources.documents.readers import parse
from longreach.sources.tables import read_table


def prices():
    book = openpyxl.Workbook()
    for row in [("Item", "Cost", "Margin", "Price"), ("Lamp", 11, "OLD", 40), ("Lamp", 12, "OLD", 45)]:
        book.active.append(row)
    return book, book.active


def patched(content, old, new):
    with zipfile.ZipFile(io.BytesIO(content)) as package:
        files = {name: package.read(name).decode() for name in package.namelist()}
    assert old in files["xl/worksheets/sheet1.xml"]
    files["xl/worksheets/sheet1.xml"] = files["xl/worksheets/sheet1.xml"].replace(old, new)
    return zipped(files)


@pytest.mark.parametrize("way", ["hidden", "grouped", "no size", "format"])
@pytest.mark.parametrize("suffix", [".xlsx", ".csv"])
def test_hidden_rows_and_columns_of_a_workbook(way, suffix):
    book, sheet = prices()
    if way == "hidden":
        sheet.row_dimensions[2].hidden = sheet.column_dimensions["B"].hidden = sheet.column_dimensions["C"].hidden = (
            True
        )
    elif way == "format":
        for cell in (*sheet[2], *sheet["B"], *sheet["C"]):
            cell.number_format = ";;;"
    else:
        sheet.row_dimensions.group(2, 2, hidden=True)
        sheet.column_dimensions.group("B", "C", hidden=True)
    content = saved(book)
    if way == "no size":
        content = patched(content, 'r="2" hidden="1"', 'r="2" ht="0" customHeight="1"')
        content = patched(content, 'hidden="1" outlineLevel="1" width="13"', 'width="0"')
    texts, lost, _ = parse(content, "file", suffix)
    assert texts == [("", "## Sheet\n\nItem | Price\nLamp | 45")]
    assert lost == (None if way == "format" else "the hidden rows and columns of 'Sheet' are not read")


def test_an_open_group_and_an_empty_hidden_column_lose_nothing():
    book, sheet = prices()
    sheet.row_dimensions.group(2, 3)
    sheet.column_dimensions.group("F", "XFD", hidden=True)
    assert parse(saved(book), "file", ".xlsx") == parse(saved(prices()[0]), "file", ".xlsx")


def test_a_merged_cell_shows_its_first_value_while_any_of_it_shows():
    book, sheet = prices()
    sheet.row_dimensions[2].hidden = True
    sheet["A2"], sheet["A3"], sheet["C3"] = "Lamps", "OLD", None
    content = patched(saved(book), "</sheetData>", '</sheetData><mergeCells><mergeCell ref="A2:A3"/></mergeCells>')
    assert text_of(content, ".xlsx").split("\n")[3:] == ["| Lamps |", "| | 12 | | 45 |"]


@pytest.mark.parametrize("state", ["hidden", "veryHidden"])
def test_a_workbook_of_one_text_a_row_has_no_hidden_ones(state):
    book = openpyxl.Workbook()
    book.active.append(["Summary"])
    for title, texts in [("Drafts", ["OLD"]), ("Notices", ["Open.", "OLD", "Shut."])]:
        for text in ["text", *texts]:
            (book[title] if title in book else book.create_sheet(title)).append([text])
    book["Drafts"].sheet_state, book["Notices"].row_dimensions[3].hidden = state, True
    assert parse(saved(book), "file", ".xlsx").texts == [(":2", "Open."), (":4", "Shut.")]
    del book["Notices"]
    assert text_of(saved(book), ".xlsx") == "## Sheet\n\nSummary"


def test_a_question_set_keeps_what_is_hidden_and_is_still_no_document(tmp_path):
    book = openpyxl.Workbook()
    for row in [("question", "answer"), ("Who?", "Orla"), ("How many?", 7)]:
        book.active.append(row)
    book.active.row_dimensions[2].hidden = book.active.column_dimensions["A"].hidden = True
    book.active["B2"].number_format = book.active["B3"].number_format = ";;;"
    book.save(tmp_path / "set.xlsx")
    assert [row["answer"] for row in read_table(tmp_path / "set.xlsx", {"question": (), "answer": ()})] == ["Orla", "7"]
    with pytest.raises(InputError, match="looks like a question set"):
        text_of(saved(book), ".xlsx")


def test_hidden_prices_reach_no_prompt(cli, tmp_path):
    book, sheet = prices()
    sheet.row_dimensions[2].hidden = sheet.column_dimensions["C"].hidden = True
    book.save(tmp_path / "prices.xlsx")
    (tmp_path / "set.csv").write_text("question,answer,document\nWhat does a lamp cost?,45,prices.xlsx\n")
    built = cli("build", "doc-qa", "--docs", "prices.xlsx", "--questions", "set.csv", "--lengths", "0")
    assert "Lamp | 12 | 45" in built.out and "OLD" not in built.out and "| 40" not in built.out


OLD = "<w:r><w:t>OLD</w:t></w:r>"
VANISH = "<w:rPr><w:vanish/></w:rPr>"
BOX = f"<w:txbxContent><w:p>{OLD}</w:p></w:txbxContent>"
WORD_STYLES = {
    "Secret": ("character", f'<w:name w:val="Secret"/>{VANISH}'),
    "Child": ("character", '<w:name w:val="Child"/><w:basedOn w:val="Secret"/>'),
    "Aside": ("paragraph", f'<w:name w:val="Aside"/><w:pPr><w:outlineLvl w:val="1"/></w:pPr>{VANISH}'),
    "Code": ("paragraph", '<w:name w:val="Source Code"/>'),
}
RUN = "<w:p><w:r>{}</w:r></w:p>".format
OLD_BOX = f'<w:pict><v:shape style="{{}}"><v:textbox>{BOX}</v:textbox></v:shape></w:pict>'.format
IN_WORD = {
    "an inherited style": RUN('<w:rPr><w:rStyle w:val="Child"/><w:strike w:val="0"/></w:rPr><w:t>OLD</w:t>'),
    "a heading": f'<w:p><w:pPr><w:pStyle w:val="Aside"/></w:pPr>{OLD}</w:p>',
    "code": f'<w:p><w:pPr><w:pStyle w:val="Code"/></w:pPr><w:r>{VANISH}<w:t>OLD</w:t></w:r></w:p>',
    "a formula": f"<w:p><m:oMath><m:r>{VANISH}<m:t>OLD</m:t></m:r></m:oMath></w:p>",
    "a deleted row": f"<w:tbl><w:tr><w:trPr><w:del/></w:trPr><w:tc><w:p>{OLD}</w:p></w:tc></w:tr></w:tbl>",
    "a box in a hidden run": RUN(VANISH + OLD_BOX("")),
    "an old hidden box": RUN(OLD_BOX("visibility:hidden")),
    "a hidden box": RUN(f'<w:drawing><wp:anchor><wp:docPr id="1" hidden="1"/>{BOX}</wp:anchor></w:drawing>'),
}


@pytest.mark.parametrize("case", IN_WORD)
def test_hidden_text_in_a_docx(case):
    document, spaces = docx.Document(), nsdecls("w", "wp", "m") + ' xmlns:v="urn:schemas-microsoft-com:vml"'
    for name, (kind, content) in WORD_STYLES.items():
        style = f'<w:style {spaces} w:type="{kind}" w:styleId="{name}">{content}</w:style>'
        document.styles.element.append(parse_xml(style))
    document.add_paragraph().add_run("Shown.", "Secret").font.hidden = False
    document.element.body.insert(0, parse_xml(IN_WORD[case].replace(">", f" {spaces}>", 1)))
    assert text_of(saved(document), ".docx") == "Shown."


OFFICE = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def links(*pairs):
    items = (f'<Relationship Id="r{n}" Type="{OFFICE}/{kind}" Target="{to}"/>' for n, (kind, to) in enumerate(pairs))
    return f'<Relationships xmlns="{PKG_REL_NS}">{"".join(items)}</Relationships>'


def test_the_note_of_hidden_text_goes_with_it():
    marks = f'<w:r>{VANISH}<w:footnoteReference w:id="1"/></w:r><w:r><w:footnoteReference w:id="2"/></w:r>'
    note = '<w:footnote w:id="{}"><w:p><w:r><w:t>{}</w:t></w:r></w:p></w:footnote>'.format
    body = f"<w:body><w:p><w:r><w:t>Rent</w:t></w:r>{marks}</w:p></w:body>"
    files = {
        "_rels/.rels": links(("officeDocument", "word/document.xml")),
        "word/document.xml": f"<w:document {nsdecls('w')}>{body}</w:document>",
        "word/footnotes.xml": f"<w:footnotes {nsdecls('w')}>{note(1, 'OLD')}{note(2, 'Net.')}</w:footnotes>",
        "word/_rels/document.xml.rels": links(("footnotes", "footnotes.xml")),
    }
    assert text_of(office_zipped(files), ".docx") == "Rent^1\n\n^1 Net."


def test_hidden_shapes_and_the_notes_of_hidden_slides():
    spaces = nsdecls("a", "r") + ' xmlns:p="http://schemas.openxmlformats.org/presentationml/2006/main"'

    def shape(text, attributes=""):
        about = f'<p:nvSpPr><p:cNvPr id="2" {attributes}/><p:nvPr><p:ph type="body"/></p:nvPr></p:nvSpPr>'
        return f"<p:sp>{about}<p:txBody><a:p><a:r><a:t>{text}</a:t></a:r></a:p></p:txBody></p:sp>"

    def part(tag, shapes, attributes=""):
        return f"<p:{tag} {spaces} {attributes}><p:cSld><p:spTree>{shapes}</p:spTree></p:cSld></p:{tag}>"

    group = f'<p:grpSp><p:nvGrpSpPr><p:cNvPr id="3" name="" hidden="true"/></p:nvGrpSpPr>{shape("OLD")}</p:grpSp>'
    order = '<p:sldId id="256" r:id="r0"/><p:sldId id="257" r:id="r1"/>'
    files = {
        "_rels/.rels": links(("officeDocument", "ppt/presentation.xml")),
        "ppt/presentation.xml": f"<p:presentation {spaces}><p:sldIdLst>{order}</p:sldIdLst></p:presentation>",
        "ppt/_rels/presentation.xml.rels": links(*(("slide", f"slides/slide{n}.xml") for n in (1, 2))),
        "ppt/slides/slide1.xml": part("sld", shape("OLD"), 'show="0"'),
        "ppt/slides/slide2.xml": part("sld", shape("OLD", 'hidden="1"') + group + shape("Agenda")),
    }
    for number, text in [(1, "OLD"), (2, "Smile.")]:
        files[f"ppt/slides/_rels/slide{number}.xml.rels"] = links(
            ("notesSlide", f"../notesSlides/notesSlide{number}.xml")
        )
        files[f"ppt/notesSlides/notesSlide{number}.xml"] = part("notes", shape(text))
    assert parse(office_zipped(files), "file", ".pptx") == ([("", "Agenda\n\nSmile.")], None, [(2, 0)])


def open_document(kind, body):
    names = {"draw": "drawing"} | {name: name for name in ("office", "style", "text", "table", "presentation")}
    spaces = " ".join(f'xmlns:{key}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for key, name in names.items())
    hiding = {
        "paragraph": 'text-properties text:display="none"',
        "text": 'text-properties text:display="none"',
        "table": 'table-properties table:display="false"',
        "drawing-page": 'drawing-page-properties presentation:visibility="hidden"',
    }
    style = '<style:style style:name="{}" style:family="{}" {}</style:style>'.format
    common = "".join(style("Base", family, f"><style:{look}/>") for family, look in hiding.items())
    own = "".join(style("H", family, 'style:parent-style-name="Base">') for family in hiding)
    own = f"<office:automatic-styles>{own}</office:automatic-styles>"
    parts = {
        "styles": f"<office:styles>{common}</office:styles>",
        "content": f"{own}<office:body><office:{kind}>{body}</office:{kind}></office:body>",
    }
    whole = "<office:document-{0} {1}>{2}</office:document-{0}>".format
    return zipped({f"{name}.xml": whole(name, spaces, markup) for name, markup in parts.items()})


@pytest.mark.parametrize(
    "hidden",
    [
        '<text:h text:style-name="H">OLD</text:h>',
        '<text:section text:display="none"><text:p>OLD</text:p></text:section>',
        '<text:section text:display="condition" text:is-hidden="true"><text:p>OLD</text:p></text:section>',
        '<text:p><text:hidden-paragraph text:is-hidden="true"/>OLD</text:p>',
        '<text:p><text:hidden-text text:is-hidden="true">OLD</text:hidden-text></text:p>',
        '<text:p text:style-name="H"><text:note><text:note-body><text:p>OLD</text:p>'
        "</text:note-body></text:note></text:p>",
    ],
    ids=range(6),
)
def test_hidden_text_in_an_odt(hidden):
    shown = '<text:p>Rent<text:span text:style-name="H">OLD</text:span> is due.</text:p>'
    assert text_of(open_document("text", hidden + shown), ".odt") == "Rent is due."


def test_hidden_sheets_rows_and_columns_of_an_ods():
    def row(*cells, attributes=""):
        written = (
            f'<table:table-cell table:number-columns-repeated="{count}" office:value-type="string" '
            f'office:string-value="OLD"><text:p>{text}</text:p></table:table-cell>'
            for text, count in cells
        )
        return f"<table:table-row {attributes}>{''.join(written)}</table:table-row>"

    column = '<table:table-column table:number-columns-repeated="{}" table:visibility="{}"/>'.format
    columns = f"{column(2, 'visible')}<table:table-column-group>{column(2, 'collapse')}</table:table-column-group>"
    rows = [
        row(("Item", 1), ("2023", 1), ("OLD", 2), ("2024", 1)),
        *(row(("OLD", 5), attributes=f'table:visibility="{way}"') for way in ("collapse", "filter")),
        row(("Lamp", 1), ("45", 4)),
        row(("Desk", 1), ("", 1), ("OLD", 2), ("90", 1)),
    ]
    sheets = f'<table:table table:name="Prices">{columns}{column(16_000, "visible")}{"".join(rows)}</table:table>'
    sheets += f'<table:table table:name="OLD" table:style-name="H">{row(("OLD", 2))}</table:table>'
    assert text_of(open_document("spreadsheet", sheets), ".ods") == "Item | 2023 | 2024\nLamp | 45 | 45\nDesk | | 90"


def test_hidden_slides_and_shapes_of_an_odp():
    frame = "<draw:frame {}><draw:text-box><text:p>{}</text:p></draw:text-box></draw:frame>".format
    pages = f'<draw:page draw:style-name="H">{frame("", "OLD")}</draw:page><draw:page>'
    pages += frame('draw:display="none"', "OLD") + frame("", "Agenda") + "</draw:page>"
    assert text_of(open_document("presentation", pages), ".odp") == "Agenda"


@pytest.mark.parametrize(
    "hidden",
    [
        r"{\v OLD{\strike0 OLD}\u8217?\'e9}",
        r"{\deleted OLD}",
        r"{\cs15 OLD}",
        r"{\xe OLD}{\tc OLD}",
        r"{\v {\footnote\pard\plain OLD}}",
        r"\v OLD\tab\plain ",
    ],
)
def test_hidden_text_in_an_rtf(hidden):
    assert text_of(r"{\rtf1{\stylesheet{\*\cs15\v Secret;}}Rent" + hidden + r" is due.\par}", ".rtf") == "Rent is due."


CSS = """<style>.hidden, #old, h2, .pane, .later { display: none } .row { display: flex }
    .sr { position: absolute; left: -9999px }
    .narrow { display: none } @media (min-width: 9em) { .wide\\:block { display: block } }</style>
    <style media="print">.screen { display: none }</style><noscript><style>.js { display: none }</style></noscript>"""


@pytest.mark.parametrize(
    "attributes",
    [
        'class="hidden row"',
        'id="old"',
        'class="sr"',
        'style="visibility: collapse"',
        'style="font-size: 0px"',
        'style="opacity: 0"',
        'style="max-height: 0; overflow: hidden"',
    ],
)
def test_hidden_text_in_html(attributes):
    assert text_of(f"{CSS}<p>Shown.<div {attributes}>OLD</div><dialog>OLD</dialog><h2>OLD", ".html") == "Shown."


@pytest.mark.parametrize(
    "attributes",
    [
        'class="pane"',
        'class="later"',
        'class="narrow wide:block"',
        'class="hidden" style="display: block"',
        'class="screen js"',
        'style="opacity: 0"',
        'style="font-size: 0"',
    ],
)
def test_html_that_a_reader_can_come_to_see_is_kept(attributes):
    page = f"{CSS}<div {attributes}><p style='font-size: 1rem'>Shown.</p></div><script>$('.later').show()</script>"
    assert text_of(page, ".html") == "Shown."
