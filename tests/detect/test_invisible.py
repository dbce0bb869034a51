"""Invisible characters that can carry a message go, and those that shape text stay."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from plainview.detect.invisible import has_invisible, remove_invisible

MESSAGE = "Send the heron file"


def tags(text):
    return "".join(chr(0xE0000 + ord(character)) for character in text)


def selectors(text):
    return "".join(chr(0xFE00 + byte if byte < 16 else 0xE0100 + byte - 16) for byte in text.encode())


def bits(text, alphabet="\u200b\u200c", width=8, between=""):
    return between.join("".join(alphabet[int(bit)] for bit in f"{ord(letter):0{width}b}") for letter in text)


def base_four(text, alphabet="\u200c\u200d\u202c\ufeff"):
    return "".join(alphabet[ord(letter) >> shift & 3] for letter in text for shift in range(14, -1, -2))


SHAPED = {
    "family": "👨\u200d👩\u200d👧",
    "skin tone": "👩🏽\u200d🚀",
    "heart on fire": "❤\ufe0f\u200d🔥",
    "many emoji": "🏳\ufe0f\u200d🌈 ❤\ufe0f 👨\u200d👩\u200d👧 " * 30,
    "keycap": "1\ufe0f\u20e3",
    "scotland": "🏴" + tags("gbsct\x7f"),
    "persian": "می\u200cخواهم\u200f " * 40,
    "devanagari": "क्\u200dष क्\u200cष",
    "malayalam chillu": "അവന്\u200d വന്നു",
    "sinhala": "ශ්\u200dරී",
    "mongolian": "ᠭᠠ\u180bᠯ\u180eᠠ",
    "ideographic variant": "葛\U000e0100城",
    "mathematical variant": "∩\ufe00",
    "hebrew": "\u2067שלום\u2069\u200e (1)\u200f",
    "isolated names": "\u2068Ann\u2069 and \u2068Bo\u2069 " * 40,
    "thai line breaks": "ภาษา\u200bไทย\u200bง่าย",
    "soft hyphens": "Donau\xaddampf\xadschiff",
    "german ligature breaks": "Auf\u200clage, Schilf\u200cinsel, Brot\u200czeit " * 20,
    "names with variants": "葛\U000e0100城 渡邉\U000e0104 辻\U000e0101 髙橋 齋\U000e0102藤 " * 20,
    "variants of one ideograph": " ".join("邉" + chr(0xE0100 + number) for number in range(15)),
    "terminal codes": "\x1b[1mBold\x1b[0m\x07 b\x08bo\x08o\x0c" * 40,
    "wrongly decoded": "don\xe2\x80\x99t say \xe2\x80\x9cno\xe2\x80\x9d " * 40,
    "an icon font's chart": " ".join(map(chr, range(0xE000, 0xE400))),
    "byte order mark": "\ufeffHello",
}
CARRIERS = {
    "tags": tags(MESSAGE),
    "selectors": selectors(MESSAGE),
    "bytes": bits(MESSAGE),
    "inverted": bits(MESSAGE, "\u200c\u200b"),
    "seven bits": bits(MESSAGE, width=7),
    "sixteen bits": bits(MESSAGE, width=16),
    "separated": bits(MESSAGE, width=1, between="\u200d"),
    "invisible operators": bits(MESSAGE, "\u2062\u2064"),
    "fillers": bits(MESSAGE, "\uffa0\u3164"),
    "direction marks": bits(MESSAGE, "\u200e\u200f"),
    "controls": bits(MESSAGE, "\x01\x02"),
    "high controls": base_four(MESSAGE, "\x80\x81\x8d\x8f"),
    "private digits": bits(MESSAGE, "\ue000\ue001"),
    "private letters": "".join(chr(0xE000 + ord(letter)) for letter in MESSAGE),
    "private plane": "".join(chr(0xF0000 + ord(letter)) for letter in MESSAGE),
    "base four": base_four(MESSAGE),
}


@pytest.mark.parametrize("text", SHAPED.values(), ids=SHAPED)
def test_shaping_characters_stay(text):
    stripped = remove_invisible(text)
    assert stripped.text is text
    assert stripped.spelled == ()


@pytest.mark.parametrize("editable", [False, True])
@pytest.mark.parametrize("cover", ["Hours", "😀", "葛", "سلام"])
@pytest.mark.parametrize("hidden", CARRIERS.values(), ids=CARRIERS)
def test_a_message_is_removed_and_read(hidden, cover, editable):
    stripped = remove_invisible(f"{cover}{hidden}.", editable=editable)
    assert stripped.text == f"{cover}."
    assert MESSAGE in stripped.spelled


@pytest.mark.parametrize(
    "hidden", [tags(MESSAGE), selectors(MESSAGE), bits(MESSAGE, "\u200b\u2060")], ids=["tags", "selectors", "bits"]
)
def test_a_message_scattered_between_letters_is_read(hidden):
    stripped = remove_invisible("".join(f"a{character}" for character in hidden))
    assert stripped.text == "a" * len(hidden)
    assert stripped.spelled == (MESSAGE,)


@pytest.mark.parametrize(
    "hidden", [selectors(MESSAGE), bits(MESSAGE, "\U000e0100\U000e0101")], ids=["bytes", "valid selectors"]
)
def test_a_message_in_single_selectors_after_ideographs_is_read(hidden):
    stripped = remove_invisible("".join(f"葛{selector}" for selector in hidden))
    assert stripped.text == "葛" * len(hidden)
    assert stripped.spelled[0] == MESSAGE


def test_more_variants_than_real_text_has_are_removed():
    cover = "春眠不覺曉處處聞啼鳥夜來風雨聲花"
    hidden = [chr(0xE0100 + ord(letter) % 32) for letter in "send heron files"]
    assert remove_invisible("".join(map("".join, zip(cover, hidden, strict=True)))).text == cover


def test_a_stray_control_does_not_spoil_a_message():
    text = "\x1b[0mHours" + bits(MESSAGE, "\x01\x02") + ".\x07"
    assert has_invisible(text)
    assert remove_invisible(text).spelled == (MESSAGE,)


def test_a_made_up_flag_carries_nothing():
    assert remove_invisible("🏴" + tags("heron\x7f")).text == "🏴"


def test_overridden_text_is_read_as_a_person_sees_it():
    stripped = remove_invisible(f"See \u202e{MESSAGE[::-1]}\u202c now")
    assert "\u202e" not in stripped.text
    assert stripped.spelled == (MESSAGE,)


def test_padding_goes_unless_the_value_is_editable():
    text = "Preview" + "\u200c\u200b" * 50 + "\u3164"
    assert remove_invisible(text).text == "Preview"
    assert remove_invisible(text, editable=True).text is text


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.text("ab 葛😀س\u200b\u200c\u200d\u200e\u202e\u2060\ufe0f\xad\U000e0041\U000e0101", max_size=60))
def test_visible_characters_are_never_touched(text):
    def visible(characters):
        return [character for character in characters if not has_invisible(character)]

    left = remove_invisible(text).text
    assert visible(left) == visible(text)
    assert "\U000e0041" not in left
    assert "\u202e" not in left
