"""The demo notices when what it shows is not true. tests/test_packaging.py runs it whole."""

from plainview.diagnostics.demo import story
from plainview.diagnostics.demo.visit import visit_unprotected


def test_with_no_protection_every_protective_claim_is_reported_false():
    plain = visit_unprotected()
    hostile = [claim.label for claim in story.READINGS if claim.hostile]
    assert story.false_claims(plain, plain) == [*hostile, *story.ATTEMPTS.values()]
