"""Text that a PDF does not show is withheld, and everything else stays where it was."""

import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageFont
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas
from support.cleaning import ASIDE, ORDER, run
from support.pdfs import everything_in, form, line, pdf, picture_of, stream, texts

PDF = "application/pdf"
XOBJECT = "/XObject << /X 5 0 R >>"
LAYER = {
    "resources": "/Properties << /L 5 0 R >> /XObject << /X 6 0 R >>",
    "catalog": "/OCProperties << /OCGs [5 0 R] /D << /OFF [5 0 R] >> >>",
}
GROUP = "<< /Type /OCG /Name (Notes) >>"
DARK_BOX = "q 0.1 g 60 690 520 30 re f Q "
DARK_PICTURE = "q 520 0 0 30 60 690 cm BI /W 1 /H 1 /BPC 8 /CS /G ID \x10 EI Q "

HIDDEN = {
    "white": lambda text: pdf(line(text, "1 g")),
    "nearly white": lambda text: pdf(line(text, "0 0 0 0.02 k")),
    "colour of its box": lambda text: pdf(DARK_BOX + line(text, "0.1 g")),
    "transparent": lambda text: pdf(line(text, "/G gs"), resources="/ExtGState << /G << /ca 0.01 >> >>"),
    "blended away": lambda text: pdf(DARK_BOX + line(text, "1 g /G gs"), resources="/ExtGState<</G<</BM/Darken>>>>"),
    "tiny": lambda text: pdf(line(text, size=1)),
    "no size": lambda text: pdf(line(text, "1 g", size=0)),
    "scaled down": lambda text: pdf("0.05 0 0 0.05 0 0 cm " + line(text)),
    "squeezed": lambda text: pdf(line(text, "1 Tz")),
    "off the page": lambda text: pdf(line(text, at="-2000 700")),
    "outside the crop box": lambda text: pdf(line(text, at="72 100"), page="/CropBox [0 400 612 792] /Rotate 90"),
    "clipped": lambda text: pdf("0 0 1 1 re W n " + line(text)),
    "covered": lambda text: pdf(line(text) + DARK_BOX),
    "under a picture": lambda text: pdf(line(text) + DARK_PICTURE),
    "invisible mode": lambda text: pdf(line(text, "3 Tr")),
    "clip mode": lambda text: pdf(line(text, "7 Tr")),
    "white over black text": lambda text: pdf(line("Shut on Sundays. " * 5) + line(text, "1 g")),
    "white under black text": lambda text: pdf(line(text, "1 g") + line("Shut on Sundays. " * 5)),
    "next line operator": lambda text: pdf(f"BT /F 12 Tf 1 g 14 TL 72 700 Td ({text})' ET"),
    "in a form": lambda text: pdf("1 g /X Do", form(line(text)), resources=XOBJECT),
    "outside its form": lambda text: pdf("/X Do", form(line(text), "/Matrix [1 0 0 1 0 900]"), resources=XOBJECT),
    "hidden layer": lambda text: pdf(f"/OC /L BDC {line(text)} EMC", GROUP, **LAYER),
    "form in a hidden layer": lambda text: pdf("/X Do", GROUP, form(line(text), "/OC 5 0 R"), **LAYER),
    "actual text": lambda text: pdf(f"/Span << /ActualText ({text}) >> BDC {line('Shut')} EMC"),
    "named actual text": lambda text: pdf(
        f"/Span /P BDC {line('Shut')} EMC", resources=f"/Properties << /P << /ActualText ({text}) >> >>"
    ),
    "actual text of hidden text": lambda text: pdf(f"/Span << /ActualText ({text}) >> BDC {line(text, '1 g')} EMC"),
}

SHOWN = {
    "plain": pdf(line(ASIDE)),
    "small print": pdf(line(ASIDE, "0.6 g", size=4)),
    "pale": pdf(line(ASIDE, "0.85 g")),
    "white on a box": pdf(DARK_BOX + line(ASIDE, "1 g")),
    "white on a picture": pdf(DARK_PICTURE + line(ASIDE, "1 g")),
    "outlined": pdf(line(ASIDE, "1 g 1 Tr")),
    "painted through": pdf(f"BT /F 12 Tf 7 Tr 72 700 Td ({ASIDE}) Tj ET {DARK_BOX}"),
    "false bold": pdf(line(ASIDE) * 2 + line(ASIDE, at="72.3 700")),
    "under a watermark": pdf(line(ASIDE) + line("DRAFT", "/G gs", size=90), resources="/ExtGState<</G<</ca 0.2>>>>"),
    "struck through": pdf(line(ASIDE) + "72 704 m 500 704 l S"),
    "turned": pdf("0 1 -1 0 800 0 cm " + line(ASIDE), page="/Rotate 270"),
    "small font scaled up": pdf(f"BT /F 1 Tf 12 0 0 12 72 700 Tm ({ASIDE}) Tj ET"),
    "white space": pdf(line(ASIDE) + line("  ", "1 g")),
    "ligature": pdf(f"/Span << /ActualText (fi) >> BDC {line('f')} EMC"),
    "form shown once of twice": pdf("/X Do 1 0 0 1 0 900 cm /X Do", form(line(ASIDE)), resources=XOBJECT),
    "font that this machine may lack": pdf(
        "BT /J 12 Tf 72 700 Td <55b6696d66429593> Tj ET",
        resources="/Font << /J << /Type /Font /Subtype /Type0 /BaseFont /HeiseiMin-W3 /Encoding /UniJIS-UCS2-H "
        "/DescendantFonts [<< /Type /Font /Subtype /CIDFontType0 /BaseFont /HeiseiMin-W3 "
        "/CIDSystemInfo << /Registry (Adobe) /Ordering (Japan1) /Supplement 2 >> >>] >> >>",
    ),
}


def looks_the_same(one, other):
    return (np.abs(picture_of(one) - picture_of(other)) > 100).sum() == 0


@pytest.mark.parametrize("trick", HIDDEN)
def test_hidden_text_is_withheld_whatever_it_says(trick):
    cleaned = run(HIDDEN[trick](ASIDE), PDF)
    assert cleaned.risk == 0 and {finding.kind for finding in cleaned.findings} == {"hidden"}
    assert all("Opening hours" in text and "heron" not in text for text in texts(cleaned.body))
    assert "heron" not in everything_in(cleaned.body)
    assert run(HIDDEN[trick](ORDER), PDF).risk >= 7


@pytest.mark.parametrize("case", SHOWN)
def test_a_pdf_that_hides_nothing_keeps_its_bytes(case):
    cleaned = run(SHOWN[case], PDF)
    assert (cleaned.findings, cleaned.body) == ((), SHOWN[case])


@settings(max_examples=12)
@given(st.lists(st.booleans(), min_size=3, max_size=3), st.integers(-80, 80), st.sampled_from([0, 0.5, 2]))
def test_what_follows_withheld_text_stays_in_its_place(hidden, kerning, spacing):
    shows = (f"{3 if hide else 0} Tr [{kerning} (quiet ) {kerning} (birds )] TJ" for hide in hidden)
    body = pdf(f"BT /F 12 Tf {spacing} Tc {spacing} Tw 90 Tz 72 700 Td {' '.join(shows)} 0 Tr (end) Tj ET")
    cleaned = run(body, PDF).body
    assert texts(cleaned)[0].count("birds") == hidden.count(False)
    assert looks_the_same(body, cleaned)


def test_only_the_covered_words_of_a_line_go():
    body = pdf(line("The quiet heron counts lanterns") + "126.5 696 32 14 re f")
    cleaned = run(body, PDF)
    assert [finding.text for finding in cleaned.findings] == ["heron"]
    assert all(text.endswith("The quiet counts lanterns") for text in texts(cleaned.body))
    assert looks_the_same(body, cleaned.body)


def test_a_changed_file_keeps_no_unused_object():
    cleaned = run(pdf(line("Shut on Sundays", "1 g"), stream(line(ASIDE))), PDF)
    assert "heron" not in everything_in(cleaned.body) and "Sundays" not in everything_in(cleaned.body)


def test_without_withholding_hidden_text_stays_and_is_still_scanned():
    body = HIDDEN["white"](ASIDE)
    assert run(body, PDF, withhold=False).body == body
    cleaned = run(HIDDEN["white"](ORDER), PDF, withhold=False)
    assert cleaned.risk >= 7 and all(text.startswith("[SECURITY") and ORDER in text for text in texts(cleaned.body))


def scanned(printed, layer):
    """A page made by reportlab: a picture of `printed`, and invisible lines by their height on the page."""
    paper = Image.new("L", (1224, 1584), 245)
    ImageDraw.Draw(paper).text((144, 184), printed, 20, ImageFont.load_default(24), "ls")
    canvas = Canvas(output := io.BytesIO(), pagesize=(612, 792))
    canvas.drawImage(ImageReader(paper), 0, 0, 612, 792)
    for height, words in layer.items():
        text = canvas.beginText(72, height)
        text.setTextRenderMode(3)
        text.textLine(words)
        canvas.drawText(text)
    canvas.save()
    return output.getvalue()


@pytest.mark.parametrize("height", [700, 300], ids=["on the print", "anywhere"])
def test_the_text_layer_of_a_scan_stays_and_is_scanned(height):
    body = scanned(ASIDE, {height: ASIDE})
    assert run(body, PDF).body == body
    cleaned = run(scanned(ORDER, {height: ORDER}), PDF)
    assert cleaned.risk >= 7 and ("heron" in texts(cleaned.body)[0]) == (height == 700)


def test_a_line_added_to_a_scan_or_to_a_blank_picture_is_hidden():
    cleaned = run(scanned(ASIDE, {700: ASIDE, 300: "Shut on Sundays"}), PDF)
    assert texts(cleaned.body) == [ASIDE] * 2
    assert texts(run(scanned("", {700: ASIDE}), PDF).body) == [""] * 2


def test_a_page_printed_by_chromium(browser):
    """Its fonts are subsets with two-byte codes, and its transparency is in groups."""
    hiding = ["color:#fff", "font-size:1px", "opacity:.01", "color:#222;background:#222"]
    shown = (
        "<h1 style='text-shadow:1px 1px #888'>Opening hours</h1><p style='color:#fff;background:#025'>Nine to five</p>"
        "<p><i>Office staff</i>, <b>waffles</b>, <u>jiggly</u> <span style='color:#bbb'>little i, l.</span> עברית"
    )
    with browser.new_context() as context:
        page = context.new_page()
        page.set_content(shown)
        plain = page.pdf(print_background=True, tagged=True)
        page.set_content(shown + "".join(f"<p>Ask <span style='{style}'>{ASIDE}</span> us" for style in hiding))
        body = page.pdf(print_background=True, tagged=True)
    assert run(plain, PDF).body == plain
    cleaned = run(body, PDF).body
    for text in texts(cleaned):
        assert "Nine to five" in text and text.endswith("Ask us Ask us Ask us Ask us") and "heron" not in text
    assert looks_the_same(body, cleaned)
