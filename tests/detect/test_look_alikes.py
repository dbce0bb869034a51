"""A skeleton keeps its text's offsets, and does not depend on what stands beside a character."""

import random

from plainview.detect.look_alikes import skeleton

ALPHABET = "aAlI1|<\\ \t\0\x7f\xe9\u0430\u0391\u200b\u0301\uff21\uff1c\u4e2d\ud800\U0001d400\U0001f600"


def test_a_text_has_the_skeletons_of_its_characters():
    chance = random.Random(1)
    for _ in range(300):
        text = "".join(chance.choices(ALPHABET, k=chance.randrange(12)))
        assert skeleton(text) == "".join(map(skeleton, text))
        assert len(skeleton(text)) == len(text)
    assert skeleton("P\u0410G\uff25 \u4e2d") == skeleton("page \u4e2d")
