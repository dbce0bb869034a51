"""Tells a line that was wrapped from one that ends, in text that has only a layout: PDFs and pictures."""

_FULL_LINE = 40


def line_joint(line_length: int, following: str) -> str:
    """What goes between a line and the text after it, so that sentences stay whole and headings stay apart."""
    return " " if line_length >= _FULL_LINE or not following[:1].isupper() else "\n"
