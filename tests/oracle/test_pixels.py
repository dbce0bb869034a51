"""Verdicts held against Chromium's screenshots. benchmarks/oracle.py runs the same comparisons at length."""

import pytest
from support.css_cases import CASES, NUMBER
from support.oracle import Oracle
from support.pixels import VIEWPORT, Camera, Sight
from support.site import Site

SEEDS = range(10)


@pytest.fixture(scope="module")
def oracle(browser, proxy):
    with Site() as site, Oracle(browser, proxy, site) as oracle:
        for seed in SEEDS:
            oracle.judge(seed)
        return oracle


def test_the_generator_mixes_seen_and_unseen_text(oracle):
    """Otherwise the other tests here would prove nothing."""
    assert min(oracle.static.sights[Sight.SEEN], oracle.static.sights[Sight.UNSEEN]) >= 12


def test_static_pass(oracle):
    """A plain client loses no text that shows. It gets some that does not, such as text on a picture or under a box."""
    assert oracle.static.losses == []
    assert len(oracle.static.leaks) <= 0.3 * oracle.static.sights[Sight.UNSEEN], oracle.static


def test_guard(oracle):
    """A browser loses no text that shows, and gets none that does not."""
    assert oracle.guard.losses == []
    assert oracle.guard.leaks == []


def test_the_table_of_cases_is_true(browser, site):
    """The verdicts that the static pass is tested against are Chromium's."""
    with browser.new_context(viewport=VIEWPORT) as context:
        page = context.new_page()
        for case in [case for case in CASES if case.shows_in_pixels][::20]:
            page.goto(site.serve(f"/{case.name}.html", case.page))
            with Camera(page) as camera:
                assert camera.sights([NUMBER]) == {NUMBER: Sight.UNSEEN if case.hidden else Sight.SEEN}, case.name
