import gzip

import pytest
import webencodings
from hypothesis import given, settings
from hypothesis import strategies as st

from plainview.content.decode.charset import decode_html, decode_sheet, decode_xml
from plainview.content.decode.media import media_type
from plainview.content.values import Document

LONG_HEAD = b"<head><script>" + b" " * 2000 + b"</script>"


@pytest.mark.parametrize(
    ("body", "charset", "ending"),
    [
        (b"\x80\x81", "windows-1252", "€\x81"),
        (b"\x80", "ISO-8859-1", "€"),
        ("é".encode(), "", "é"),
        ("\ufeffé".encode(), "koi8-r", "é"),
        ("é".encode("utf-16"), "utf-8", "é"),
        (b"+AOk-", "utf-7", "+AOk-"),
        (b"<meta charset=koi8-r>\xc1", "", "а"),
        (b"<meta charset=koi8-r>\xc1", "latin1", "Á"),
        (b"<!-- <meta charset=koi8-r> -->\xc1", "", "Á"),
        (b"<META HTTP-EQUIV='Content-Type' CONTENT='text/html; charset=KOI8-R'>\xc1", "", "а"),
        (b"<meta content='charset=koi8-r'>\xc1", "", "Á"),
        (LONG_HEAD + b"<meta charset=koi8-r>\xc1", "", "а"),
        (LONG_HEAD + b"<p><meta charset=koi8-r>\xc1", "", "Á"),
        ("<meta charset=utf-16>é".encode(), "", "é"),
        ("😀".encode("gb18030"), "gb2312", "😀"),
        (b"5\x80 \x81\xff\x81<", "gbk", "5€ \ufffd\ufffd<"),
        ("①".encode("cp932"), "shift_jis", "①"),
        (b"text", "iso-2022-kr", "\ufffd"),
    ],
)
def test_html_is_decoded_as_chromium_decodes_it(body, charset, ending):
    """The byte order mark wins, then the header, then a meta tag in the head."""
    assert decode_html(body, charset).text.endswith(ending)


@pytest.mark.parametrize(
    ("text", "codecs"),
    [
        ("Магазин открывается каждое утро в девять часов. ", "cp1251 koi8-r cp866"),
        ("当店は毎朝九時に開店します。日曜日と祝日はお休みです。<br>", "cp932 euc-jp"),
        ("本店每天早上九点开门。星期日和节假日休息。<br>", "gbk"),
        ("가게는 매일 아침 아홉 시에 문을 엽니다. ", "cp949"),
        ("Fermé les jours fériés, même en été. ", "cp1252"),
        ("W niedziele i święta sklep jest zamknięty. ", "cp1250 iso8859-2"),
    ],
)
def test_an_undeclared_encoding_is_detected(text, codecs):
    """Wherever the text starts, and wherever the sample ends."""
    for codec in codecs.split():
        for source in (text, *(f"<script>{' ' * pad}</script>{text * 3000}" for pad in (0, 100_001))):
            assert decode_html(source.encode(codec), default="windows-1252").text == source


def test_xml_and_sheets_declare_their_own_encoding():
    """A declaration counts when the header names no charset."""
    assert decode_xml(b"<?xml version='1.0' encoding='koi8-r'?>\xc1").text.endswith("а")
    assert decode_sheet(Document(gzip.compress(b'@charset "koi8-r";\xc1'), "text/css", "gzip")).endswith("а")


@pytest.mark.parametrize(
    ("header", "essence", "charset"),
    [
        ('TEXT/HTML ; Charset="KOI8-R"; charset=utf-8', "text/html", "KOI8-R"),
        ("image/png, text/html, */*, nonsense", "text/html", ""),
        ("text/html; charset=gbk, text/html", "text/html", "gbk"),
        ('text/plain; x=",text/html"', "text/plain", ""),
        ("html", "", ""),
    ],
)
def test_the_content_type_is_read_as_a_browser_reads_it(header, essence, charset):
    """The last valid type counts, and its first charset."""
    assert (media_type(header).essence, media_type(header).charset) == (essence, charset)


@settings(max_examples=300)
@given(st.binary(max_size=40), st.sampled_from(sorted(set(webencodings.LABELS.values()))))
def test_any_bytes_decode_in_any_encoding(body, charset):
    """The result can always be sent as UTF-8."""
    text = decode_html(body, charset).text
    assert text.encode().decode() == text
