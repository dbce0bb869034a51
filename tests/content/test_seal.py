import html
import json
from urllib.parse import quote_plus

from hypothesis import given, settings
from hypothesis import strategies as st

from plainview.content.seal import Sealer

SEALER = Sealer(b"k" * 32)
SENTENCE = "The quiet heron counts lanterns by the river."


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text(), st.text(), st.text(), st.booleans(), st.booleans())
def test_a_seal_is_found_and_opened_among_other_text(before, text, after, takes_room, for_good):
    """Whatever touches a seal, it opens to exactly what was sealed."""
    seal = SEALER.seal(text, takes_room=takes_room, for_good=for_good)
    assert SEALER.unseal(before + seal + seal + after) == before + text + text + after


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.text(), st.booleans())
def test_a_seal_needs_no_escaping(text, takes_room):
    """It reads the same in markup, comments, JSON and URLs."""
    seal = SEALER.seal(text, takes_room=takes_room)
    assert seal == html.escape(seal) == quote_plus(seal) == json.dumps(seal)[1:-1]
    assert "--" not in seal


def test_a_seal_depends_on_the_key_and_the_text_alone():
    """A cached page stays valid, and one origin can't open another's seals."""
    seal = SEALER.seal(SENTENCE)
    assert seal == Sealer(b"k" * 32).seal(SENTENCE)
    assert Sealer(b"j" * 32).unseal(seal) == seal


def test_an_altered_seal_does_not_open():
    """A changed or shortened payload is left as it is."""
    seal = SEALER.seal(SENTENCE)
    changed = seal[:20] + ("A" if seal[20] != "A" else "B") + seal[21:]
    for forged in (changed, *(seal[:20] + seal[20 + cut :] for cut in range(1, 5)), "pv-1-ab-x-"):
        assert SEALER.unseal(forged) == forged


def test_a_seal_that_takes_room_can_wrap():
    """With no guard to replace it, it must not be one very long word."""
    assert max(map(len, SEALER.seal(SENTENCE * 9, takes_room=True).split("-"))) <= 8
