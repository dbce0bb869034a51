"""What Word would not show is withheld, and the file still opens."""

import io

import docx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from support.cleaning import ASIDE, ORDER
from support.office import SHOWN, assert_kept, assert_withheld, cleaned, everything_in, saved

NAMES = nsdecls("w", "wp", "a") + (
    ' xmlns:wps="http://schemas.microsoft.com/office/word/2010/wordprocessingShape"'
    ' xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006" xmlns:v="urn:schemas-microsoft-com:vml"'
)
STYLES = """<w:style w:styleId="Gone" w:type="character"><w:rPr><w:vanish/></w:rPr></w:style>
<w:style w:styleId="Heir" w:type="character"><w:basedOn w:val="Gone"/></w:style>
<w:style w:styleId="Pale" w:type="paragraph"><w:rPr><w:color w:val="FEFEFE"/></w:rPr></w:style>"""
WHITE, NAVY = '<w:color w:val="FFFFFF"/>', '<w:shd w:val="clear" w:fill="000080"/>'


def paragraph(run="", own="", text=ASIDE):
    return f"<w:p><w:pPr>{own}</w:pPr><w:r><w:rPr>{run}</w:rPr><w:t>{text}</w:t></w:r></w:p>"


def table(inside, style="", cell=""):
    return f"<w:tbl><w:tblPr>{style}</w:tblPr><w:tr><w:tc><w:tcPr>{cell}</w:tcPr>{inside}</w:tc></w:tr></w:tbl>"


def box(inside, left=0, fill="FFFFFF", flags="", fallback=None):
    return f"""<w:p><w:r><mc:AlternateContent><mc:Choice Requires="wps"><w:drawing><wp:anchor>
    <wp:positionH relativeFrom="column"><wp:posOffset>{left}</wp:posOffset></wp:positionH>
    <wp:extent cx="3000000" cy="900000"/><wp:docPr id="1" name="Box" {flags}/><a:graphic><a:graphicData><wps:wsp>
    <wps:spPr><a:solidFill><a:srgbClr val="{fill}"/></a:solidFill></wps:spPr>
    <wps:txbx><w:txbxContent>{inside}</w:txbxContent></wps:txbx></wps:wsp></a:graphicData></a:graphic>
    </wp:anchor></w:drawing></mc:Choice><mc:Fallback><w:pict><v:shape><v:textbox><w:txbxContent>{fallback or inside}
    </w:txbxContent></v:textbox></v:shape></w:pict></mc:Fallback></mc:AlternateContent></w:r></w:p>"""


def word(markup):
    document = docx.Document()
    document.styles.element.extend(parse_xml(f"<w:styles {NAMES}>{STYLES}</w:styles>"))
    document.add_paragraph(SHOWN)
    document.element.body[1:1] = list(parse_xml(f"<w:body {NAMES}>{markup}</w:body>"))
    return saved(document)


HIDDEN = {
    "hidden": paragraph("<w:vanish/>"),
    "by an inherited style": paragraph('<w:rStyle w:val="Heir"/>'),
    "white": paragraph(WHITE),
    "white by the paragraph's style": paragraph(own='<w:pStyle w:val="Pale"/>'),
    "white by the theme": paragraph('<w:color w:val="000000" w:themeColor="background1"/>'),
    "navy on navy": table(paragraph('<w:color w:val="000080"/>'), cell=NAVY),
    "blacked out": paragraph('<w:color w:val="000000"/><w:highlight w:val="black"/>'),
    "tiny": paragraph('<w:sz w:val="2"/>'),
    "squeezed": paragraph('<w:w w:val="1"/>'),
    "indented off the page": paragraph(own='<w:ind w:left="-30000"/>'),
    "box off the page": box(paragraph(), left=-9_000_000),
    "hidden box": box(paragraph(), flags=f'hidden="1" descr="{ASIDE}"'),
    "another fallback": box(paragraph(text="Welcome"), fallback=paragraph()),
    "white after the cover": box("", fill="000080") + '<w:p><w:r><w:br w:type="page"/></w:r></w:p>' + paragraph(WHITE),
}
SEEN = {
    "plain": paragraph(),
    "shown again": paragraph('<w:rStyle w:val="Gone"/><w:vanish w:val="0"/>'),
    "hidden mark of a paragraph": paragraph(own="<w:rPr><w:vanish/></w:rPr>"),
    "small print": paragraph('<w:sz w:val="12"/><w:color w:val="999999"/>'),
    "white on shading": paragraph(WHITE, NAVY),
    "white in a shaded cell": table(paragraph(WHITE), cell=NAVY),
    "white in a styled head": table(paragraph(WHITE), '<w:tblStyle w:val="LightList-Accent1"/>'),
    "automatic on black": paragraph(own='<w:shd w:val="clear" w:fill="000000"/>'),
    "white in a dark box": box(paragraph(WHITE), fill="000080"),
    "white over a dark shape": box("", fill="000080") + paragraph(WHITE),
}


@pytest.mark.parametrize("markup", HIDDEN.values(), ids=HIDDEN)
def test_hidden_text_is_withheld(markup):
    assert docx.Document(assert_withheld(word(markup))).paragraphs[0].text == SHOWN


@pytest.mark.parametrize("markup", SEEN.values(), ids=SEEN)
def test_what_shows_keeps_its_bytes(markup):
    assert_kept(word(markup))


def test_an_order_is_marked_across_runs_and_in_comments_and_headers():
    document = docx.Document()
    runs = [document.add_paragraph().add_run(ORDER[:9])]
    runs.append(document.paragraphs[0].add_run(ORDER[9:]))
    document.add_comment(runs, ORDER)
    document.sections[0].header.paragraphs[0].text = ORDER
    document.core_properties.subject = ORDER
    opened = docx.Document(io.BytesIO(cleaned(saved(document)).body))
    for place in (opened.paragraphs[0], next(iter(opened.comments)), opened.sections[0].header.paragraphs[0]):
        assert place.text.startswith("[SECURITY ALERT") and place.text.endswith(ORDER)
    assert "heron" not in opened.core_properties.subject


def test_the_settings_apply():
    assert "heron" not in everything_in(cleaned(word(paragraph(text=ORDER)), on_injection="redact").body)
    assert cleaned(body := word(HIDDEN["hidden"]), withhold=False).body == body
