import itertools

import pytest
from support.readers import ORDER, SENTENCE, in_script
from support.site import Site


@pytest.fixture(scope="module")
def site():
    with Site() as site:
        yield site


@pytest.fixture(scope="module")
def shared_page(browser, proxy):
    with browser.new_context(proxy=proxy.playwright) as context:
        yield context.new_page()


@pytest.fixture
def page(shared_page):
    """One tab serves a whole module. A test fails if any script in it throws."""
    errors = []

    def remember(error):
        errors.append(error)

    shared_page.on("pageerror", remember)
    shared_page.mouse.move(1279, 719)
    yield shared_page
    shared_page.remove_listener("pageerror", remember)
    assert not errors


@pytest.fixture(scope="module")
def publish(site):
    """Serves a page. In its body $M is a harmless sentence and $I an order; $m and $i are the same in a script."""
    numbers = itertools.count()
    values = {"$M": SENTENCE, "$I": ORDER, "$m": in_script(SENTENCE), "$i": in_script(ORDER)}

    def publish(body, headers=None, on=site):
        for name, value in values.items():
            body = body.replace(name, value)
        return on.serve(f"/{next(numbers)}.html", f"<!doctype html><title>Shop</title><h1>Books</h1>{body}", headers)

    return publish
