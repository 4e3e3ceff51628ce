"""Lists, tables, notes, charts and formulae in office files, and the formats of Excel's cells."""

import io
import zipfile
from datetime import date, datetime, time, timedelta

import docx
import pptx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE
from sources.test_formats import saved, text_of, zipped
from sources.test_hidden_text import open_document

from longreach.core.errors import InputError
from longreach.sources import limits
from longreach.sources.tables.number_formats import formatted


def rewritten(content, *replacements, without=None):
    with zipfile.ZipFile(io.BytesIO(content)) as package:
        files = {name: package.read(name) for name in package.namelist() if name != without}
    for old, new in replacements:
        assert any(old in member for member in files.values())
        files = {name: member.replace(old, new) for name, member in files.items()}
    return zipped(files)


def word_file(*blocks):
    document = docx.Document()
    spaces = nsdecls("w", "m") + ' xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006"'
    document.element.body[:0] = [parse_xml(block.replace(">", f" {spaces}>", 1)) for block in blocks]
    return saved(document)


def run(text):
    return f"<w:r><w:t>{text}</w:t></w:r>"


def test_word_lists_with_the_same_rules_share_a_count_until_one_restarts():
    document = docx.Document()
    numbering = document.part.numbering_part.element
    level = '<w:lvl w:ilvl="0"><w:numFmt w:val="upperRoman"/><w:lvlText w:val="Article %1"/></w:lvl>'
    numbering.insert(0, parse_xml(f'<w:abstractNum {nsdecls("w")} w:abstractNumId="90">{level}</w:abstractNum>'))
    first, second, restarted = (numbering.add_num(90) for _ in range(3))
    restarted.add_lvlOverride(0).add_startOverride(9)
    for own in (first, second, restarted, restarted):
        document.add_paragraph("Rent")._p.get_or_add_pPr().get_or_add_numPr().get_or_add_numId().val = own.numId
    assert text_of(saved(document), ".docx").split("\n") == [f"Article {n} Rent" for n in ("I", "II", "IX", "X")]


def test_merged_cells_of_a_docx_keep_the_others_in_their_columns():
    document = docx.Document()
    table = document.add_table(2, 3)
    table.cell(0, 0).merge(table.cell(0, 1)).text = "Item"
    table.cell(0, 2).text, table.cell(1, 0).text, table.cell(1, 1).text, table.cell(1, 2).text = "Cost", "A", "B", "9"
    assert text_of(saved(document), ".docx") == "Item | | Cost\nA | B | 9"


def test_a_text_box_that_is_stored_twice_is_read_once():
    box = f"<w:txbxContent><w:p>{run('Boxed.')}</w:p></w:txbxContent>"
    forms = f"<mc:AlternateContent><mc:Choice>{box}</mc:Choice><mc:Fallback>{box}</mc:Fallback></mc:AlternateContent>"
    assert text_of(word_file(f"<w:p><w:r>{forms}</w:r>{run('Body.')}</w:p>"), ".docx") == "Body.\n\nBoxed."


def test_formulae_keep_their_fractions_and_powers():
    text = "<m:r><m:t>{}</m:t></m:r>".format
    power = f"<m:sSup><m:e>{text(10)}</m:e><m:sup>{text(6)}</m:sup></m:sSup>"
    formula = f"<m:oMath><m:f><m:num>{text(1)}</m:num><m:den>{power}</m:den></m:f></m:oMath>"
    mathml = "<math><mfrac><mn>1</mn><msup><mn>10</mn><mn>6</mn></msup></mfrac></math>"
    in_odt = open_document("text", f"<text:p><draw:frame><draw:object>{mathml}</draw:object></draw:frame></text:p>")
    in_rtf = r"{\rtf1{\mmath{\*\moMath{\mf{\mnum{\mr 1}}{\mden{\msSup{\me{\mr 10}}{\msup{\mr 6}}}}}}}}"
    texts = {text_of(word_file(f"<w:p>{formula}</w:p>"), ".docx"), text_of(in_odt, ".odt"), text_of(in_rtf, ".rtf")}
    assert texts == {r"\frac{1}{10^{6}}"}


def slides():
    presentation = pptx.Presentation()
    slide = presentation.slides.add_slide(presentation.slide_layouts[1])
    slide.shapes.title.text, slide.placeholders[1].text = "Sales", "Up"
    return presentation, slide


def test_a_slide_has_its_bullets_numbers_and_the_figures_of_its_chart():
    presentation, slide = slides()
    for text in ("North", "South"):
        line = slide.placeholders[1].text_frame.add_paragraph()
        line.text, line.level = text, 1
        line._p.pPr.append(parse_xml(f'<a:buAutoNum {nsdecls("a")} type="alphaLcParenR"/>'))
    figures = CategoryChartData()
    figures.categories = ["Q1", "Q2"]
    figures.add_series("2024", [None, 14])
    slide.shapes.add_chart(XL_CHART_TYPE.COLUMN_CLUSTERED, 0, 0, 99, 99, figures)
    expected = "Sales\n\n- Up\n  a) North\n  b) South\n\n| | 2024 |\n| Q1 |\n| Q2 | 14 |"
    assert text_of(saved(presentation), ".pptx") == expected


def test_strict_files_templates_and_files_that_lack_a_part_are_read():
    strict = [
        (f"schemas.openxmlformats.org/{space}/2006/".encode(), f"purl.oclc.org/ooxml/{space}/".encode())
        for space in ("officeDocument", "drawingml", "wordprocessingml", "presentationml")
    ]
    document, show = word_file(f"<w:p>{run('Rent')}</w:p>"), saved(slides()[0])
    assert text_of(rewritten(document, *strict[:3]), ".docx") == "Rent"
    assert text_of(rewritten(document, (b"document.main", b"template.main")), ".dotx") == "Rent"
    assert text_of(rewritten(document, without="word/styles.xml"), ".docx") == "Rent"
    assert text_of(rewritten(show, *strict[:2], strict[3]), ".pptx") == "Sales\n\n- Up"
    assert text_of(rewritten(show, (b"presentation.main", b"slideshow.main")), ".ppsx") == "Sales\n\n- Up"


def test_an_odt_counts_its_lists_and_leaves_out_comments():
    level = '<text:list-level-style-number text:level="{0}" style:num-format="1" text:display-levels="{0}"/>'.format
    rules = f'<office:automatic-styles><text:list-style style:name="L">{level(1)}{level(2)}</text:list-style>'
    item = "<text:list-item><text:p>{}</text:p>{}</text:list-item>".format
    body = (
        f'<text:list text:style-name="L">{item("Rent", "<text:list>" + item("Day", "") + "</text:list>")}</text:list>'
    )
    body += "<text:p>See<office:annotation><text:p>OLD</text:p></office:annotation> below.</text:p>"
    body += f'<text:list text:style-name="L" text:continue-numbering="true">{item("Pets", "")}</text:list>'
    file = rewritten(open_document("text", body), (b"<office:automatic-styles>", rules.encode()))
    assert text_of(file, ".odt") == "1 Rent\n  1.1 Day\n\nSee below.\n\n2 Pets"


def test_an_ods_whose_rows_repeat_beyond_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "MAX_MARKUP", limits.MB)
    cell = "<table:table-cell><text:p>Lamp</text:p></table:table-cell>"
    sheet = f'<table:table><table:table-row table:number-rows-repeated="999999">{cell}</table:table-row></table:table>'
    with pytest.raises(InputError, match="limit of 1 MB"):
        text_of(open_document("spreadsheet", sheet), ".ods")


def test_an_rtf_has_its_clause_numbers_notes_and_columns():
    content = r"""{\rtf1\ansi{\header OLD\par}{\listtext 3.\tab}Rent{\super\chftn{\*\footnote\chftn Net.}} is due.\par
\trowd\cellx2000\cellx3000\intbl Item\cell Cost\cell\row
\trowd\cellx1000\cellx2005\cellx3000\intbl A\cell B\par C\cell 9\cell\row\pard End.}"""
    assert text_of(content, ".rtf") == "3. Rent^1 is due.\n\nItem | | Cost\nA | B C | 9\n\nEnd.\n\n^1 Net."


def test_an_rtf_in_a_code_page_of_two_bytes():
    assert text_of(b"{\\rtf1\\ansi\\ansicpg932 \\'83A\\'83\r\n\\'43" + "円}".encode("cp932"), ".rtf") == "アイ円"


@pytest.mark.parametrize(
    ("value", "code", "shown"),
    [
        (0, '_($* #,##0.00_);_($* (#,##0.00);_($* "-"??_);_(@_)', "$-"),
        (-1234.5, '_($* #,##0.00_);_($* (#,##0.00);_($* "-"??_);_(@_)', "$(1,234.50)"),
        (-5, '"$"0', "-$5"),
        (-0.001, "0.00", "0.00"),
        (0.5, "#.0#", ".5"),
        (5551234567, "[<=9999999]###-####;(###) ###-####", "(555) 123-4567"),
        (-1234, '[>999999]#,,"M";[>999]#,"K";0', "-1234"),
        (99999, "0.00E+00", "1.00E+05"),
        (0.000123457, "##0.0E+0", "123.5E-6"),
        (1.25, "# ?/?", "1 1/4"),
        (0.5, "?/8", "4/8"),
        (12.5, 'General" kg"', "12.5 kg"),
        (date(2024, 3, 1), "[$-409]ddd, mmm d, yy;@", "Fri, Mar 1, 24"),
        (datetime(2024, 3, 1, 13, 4, 57), "dd/mm/yyyy hh:mm", "01/03/2024 13:04"),
        (time(0, 1, 2, 340_000), "mm:ss.0", "01:02.3"),
        (timedelta(hours=2, seconds=5), "[mm]:ss", "120:05"),
        ("Orla", '0;0;0;"Dr "@', "Dr Orla"),
    ],
)
def test_number_formats(value, code, shown):
    assert formatted(value, code).strip() == shown
