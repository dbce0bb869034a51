"""What a slide show would not show is withheld."""

import io

import pptx
import pytest
from PIL import Image
from pptx.chart.data import CategoryChartData
from pptx.dml.color import RGBColor
from pptx.enum.chart import XL_CHART_TYPE
from pptx.enum.dml import MSO_THEME_COLOR
from pptx.enum.shapes import MSO_SHAPE
from pptx.util import Inches, Pt
from support.cleaning import ASIDE, ORDER
from support.office import SHOWN, assert_kept, assert_withheld, cleaned, saved

PLACE = (Inches(1), Inches(3), Inches(4), Inches(1))
WHITE, NAVY = RGBColor(255, 255, 255), RGBColor(0, 0, 128)


def deck(*changes):
    presentation = pptx.Presentation()
    presentation.slides.add_slide(presentation.slide_layouts[0]).shapes.title.text = SHOWN
    slide = presentation.slides.add_slide(presentation.slide_layouts[5])
    for change in changes:
        change(slide)
    return saved(presentation)


def text(colour=None, size=None, left=PLACE[0], theme=None, grouped=False):
    def add(slide):
        shapes = slide.shapes.add_group_shape().shapes if grouped else slide.shapes
        run = shapes.add_textbox(left, *PLACE[1:]).text_frame.paragraphs[0].add_run()
        run.text, run.font.size = ASIDE, size
        if colour:
            run.font.color.rgb = colour
        if theme:
            run.font.color.theme_color = theme

    return add


def white_paragraph(slide):
    slide.shapes[-1].text_frame.paragraphs[0].font.color.rgb = WHITE


def black_slide(slide):
    slide.background.fill.solid()
    slide.background.fill.fore_color.rgb = RGBColor(0, 0, 0)


def paint(fill):
    fill.solid()
    fill.fore_color.rgb = NAVY


def rectangle(slide):
    paint(slide.shapes.add_shape(MSO_SHAPE.RECTANGLE, *PLACE).fill)


def picture(colour):
    Image.new("RGB", (9, 9), colour).save(file := io.BytesIO(), "PNG")
    return lambda slide: slide.shapes.add_picture(io.BytesIO(file.getvalue()), *PLACE)


def chart(slide):
    data = CategoryChartData()
    data.categories = [ASIDE]
    data.add_series("Sales", [1])
    slide.shapes.add_chart(XL_CHART_TYPE.PIE, *PLACE, data)


def notes(words):
    return lambda slide: setattr(slide.notes_slide.notes_text_frame, "text", words)


def title(slide):
    slide.shapes.title.text = ASIDE


HIDDEN = {
    "slide, chart and notes": [text(), chart, notes(ASIDE), lambda slide: slide.element.set("show", "0")],
    "white": [text(WHITE)],
    "white by the theme": [text(theme=MSO_THEME_COLOR.BACKGROUND_1)],
    "white by the paragraph": [text(), white_paragraph],
    "tiny": [text(size=Pt(1))],
    "off the slide": [text(left=Inches(30))],
    "group off the slide": [text(grouped=True), lambda slide: setattr(slide.shapes[-1], "left", Inches(-30))],
    "layout off the slide": [title, lambda slide: setattr(slide.slide_layout.placeholders[0], "left", Inches(30))],
    "hidden shape": [text(), lambda slide: slide.shapes[-1].element[0][0].set("hidden", "1")],
    "navy on navy": [rectangle, text(NAVY)],
    "white beside a shape": [rectangle, text(WHITE, left=Inches(5.5))],
    "white on a white picture": [picture("white"), text(WHITE)],
    "covered": [text(), rectangle],
}
SEEN = {
    "plain": [title, chart, text(), notes(ASIDE)],
    "white on a shape": [rectangle, text(WHITE)],
    "white on a picture": [picture("navy"), text(WHITE)],
    "white on the master": [lambda slide: paint(slide.slide_layout.slide_master.background.fill), text(WHITE)],
    "white by the paragraph, on black": [black_slide, text(), white_paragraph],
    "in a shape": [lambda slide: setattr(slide.shapes.add_shape(MSO_SHAPE.OVAL, *PLACE), "text", ASIDE)],
    "in a table": [lambda slide: setattr(slide.shapes.add_table(1, 1, *PLACE).table.cell(0, 0), "text", ASIDE)],
    "over the edge": [text(left=Inches(-1))],
}


@pytest.mark.parametrize("changes", HIDDEN.values(), ids=HIDDEN)
def test_hidden_text_is_withheld(changes):
    assert pptx.Presentation(assert_withheld(deck(*changes))).slides[0].shapes.title.text == SHOWN


@pytest.mark.parametrize("changes", SEEN.values(), ids=SEEN)
def test_what_shows_keeps_its_bytes(changes):
    assert_kept(deck(*changes))


def test_an_order_in_the_notes_is_marked():
    slide = pptx.Presentation(io.BytesIO(cleaned(deck(notes(ORDER))).body)).slides[1]
    assert slide.notes_slide.notes_text_frame.text.startswith("[SECURITY ALERT")
