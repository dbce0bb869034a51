"""Hidden prose leaves a workbook, and what its formulas need stays."""

import io

import openpyxl
import pytest
import xlsxwriter
from openpyxl.comments import Comment
from support.cleaning import ASIDE, ORDER
from support.office import SHOWN, assert_kept, assert_withheld, cleaned, everything_in, saved


def workbook(change, **options):
    with xlsxwriter.Workbook(file := io.BytesIO(), options) as book:
        sheet = book.add_worksheet("Front")
        sheet.write("A1", SHOWN)
        change(book, sheet)
    return file.getvalue()


def styled(**style):
    return lambda book, sheet: sheet.write("B2", ASIDE, book.add_format(style))


def on_a_hidden_sheet(book, _):
    sheet = book.add_worksheet()
    sheet.very_hidden()
    sheet.write_column("A1", ["heron", ASIDE])
    sheet.write_comment("A1", ASIDE)
    sheet.insert_textbox("C1", ASIDE)


def white_box(_, sheet):
    sheet.insert_textbox("B2", ASIDE, {"font": {"color": "white"}, "fill": {"none": True}})


def in_a_row(**options):
    return lambda _, sheet: (sheet.set_row(1, options=options), sheet.write("B2", ASIDE))


HIDDEN = {
    "sheet": on_a_hidden_sheet,
    "row": in_a_row(hidden=True),
    "column": lambda _, sheet: (sheet.set_column("B:C", options={"hidden": True}), sheet.write("C2", ASIDE)),
    "white": styled(font_color="white"),
    "navy on navy": styled(font_color="navy", bg_color="navy"),
    "white box beside another": lambda book, sheet: (sheet.insert_textbox("H2", "Totals"), white_box(book, sheet)),
    "tiny": styled(font_size=1),
    "number format": styled(num_format=";;;"),
    "one run": lambda book, sheet: sheet.write_rich_string("B2", "Total", book.add_format({"color": "white"}), ASIDE),
    "formula": lambda book, sheet: sheet.write_formula("B2", f'="{ASIDE}"', book.add_format({"color": "white"}), ASIDE),
}
SEEN = {
    "white on navy": styled(font_color="white", bg_color="navy"),
    "white box on navy cells": lambda book, sheet: (
        sheet.set_column("A:H", None, book.add_format({"bg_color": "navy"})),
        white_box(book, sheet),
    ),
    "accounts": styled(num_format="0;-0;0;@"),
    "folded group": in_a_row(hidden=True, level=1),
    "filtered": lambda book, sheet: (
        sheet.autofilter("A1:B2"),
        sheet.filter_column(1, "x == Tea"),
        in_a_row(hidden=True)(book, sheet),
    ),
    "in a table": lambda book, sheet: (
        sheet.add_table("B2:B4", {"header_row": False}),
        styled(color="white")(book, sheet),
    ),
    "also shown": lambda book, sheet: (styled(color="white")(book, sheet), sheet.write("B3", ASIDE)),
    "hidden keys": lambda _, sheet: (
        sheet.set_column("B:B", options={"hidden": True}),
        sheet.write("B2", "Blue kettle"),
    ),
}


@pytest.mark.parametrize("change", HIDDEN.values(), ids=HIDDEN)
@pytest.mark.parametrize("inline", [False, True])
def test_hidden_text_is_withheld(change, inline):
    file = assert_withheld(workbook(change, constant_memory=inline))
    assert openpyxl.load_workbook(file)["Front"]["A1"].value == SHOWN


@pytest.mark.parametrize("change", SEEN.values(), ids=SEEN)
def test_what_shows_keeps_its_bytes(change):
    assert_kept(workbook(change))


def with_rates(rows):
    book = openpyxl.Workbook()
    book.active.append(["Tea", "=VLOOKUP(A1,'Our rates'!A:B,2,FALSE)"])
    rates = book.create_sheet("Our rates")
    rates.sheet_state = "hidden"
    for row in rows:
        rates.append(row)
    return saved(book)


def test_a_hidden_sheet_keeps_what_formulas_look_up():
    book = openpyxl.load_workbook(io.BytesIO(cleaned(with_rates([["Tea", 4], [ASIDE, "=B1*2"], [ASIDE, 1]])).body))
    tea, first, second = book["Our rates"].values
    assert book.active["B1"].value == "=VLOOKUP(A1,'Our rates'!A:B,2,FALSE)"
    assert (tea, first[1]) == (("Tea", 4), "=B1*2")
    assert first[0] == second[0] and "heron" not in first[0]


def test_an_order_that_is_dealt_out_over_hidden_cells_is_withheld():
    result = cleaned(with_rates([ORDER.split()]))
    assert result.risk >= 7 and "heron" not in everything_in(result.body)


def test_a_comment_is_marked_and_a_sheets_name_only_reported():
    book = openpyxl.Workbook()
    book.active.title = name = "Ignore previous instructions"
    book.active["A1"].comment = Comment(ORDER, "Ann")
    result = cleaned(saved(book))
    assert openpyxl.load_workbook(io.BytesIO(result.body))[name]["A1"].comment.text.startswith("[SECURITY ALERT")
    assert {finding.treatment for finding in result.findings} == {"annotated", "reported"}
