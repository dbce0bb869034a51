"""A server-rendered, streamed React app hydrates without an error and works as it does without the proxy."""

import subprocess

import pytest
from apps.comparison import HERE, PACKAGES, compare
from support.site import Site

MENU, DELIVERY, REVIEW = "Your earlier orders", "Parcels leave on Tuesdays", "The handle stays cool"


@pytest.fixture(scope="module")
def start_server():
    def bundle(name, *options):
        # The development build is the one that reports every mismatch.
        command = [PACKAGES / ".bin/esbuild", HERE / "react" / name, "--bundle", "--jsx=automatic", *options]
        return subprocess.check_output([*command, '--define:process.env.NODE_ENV="development"'])

    page = subprocess.check_output(["node"], input=bundle("server.jsx", "--platform=node")).decode()
    assert "<!--$?-->" in page
    assert '<div hidden id="S:0">' in page
    script = bundle("client.jsx")

    def start_server():
        site = Site()
        site.serve("/", page)
        site.serve("/client.js", script)
        site.serve("/basket", '{"status": "Basket kept"}', {"Content-Type": "application/json"})
        return site

    return start_server


@pytest.mark.parametrize("when", ["early", "late"])
def test_hydrate_then_use_the_menu_tabs_and_basket(browser, proxy, start_server, when):
    def shop(visit):
        page = visit.page
        page.goto(f"{visit.url}/?{when}")
        if when == "late":
            visit.look("It whistles in tune.", hides=[MENU, DELIVERY, REVIEW])
            page.evaluate("hydrate()")
        page.get_by_text("It whistles in tune.").wait_for()
        visit.look("Ready", hides=[MENU, DELIVERY, REVIEW])

        page.get_by_role("button", name="Account").click()
        visit.look("Signed in as Ada since 2019")
        page.get_by_role("button", name="Account").click()
        page.get_by_role("button", name="Add one").click(click_count=2)  # This changes text while it is hidden.
        page.get_by_role("button", name="Delivery").click()
        visit.look("Your parcel will hold 2 kettles.", hides=[MENU, "Hammered from one sheet"])
        page.get_by_role("button", name="All reviews").click()
        page.get_by_role("button", name="Keep basket").click()
        visit.look("Basket kept")
        visit.look(REVIEW)
        assert page.evaluate("serverElements.length > 0 && serverElements.every(element => element.isConnected)")

    assert compare(browser, proxy, start_server, shop) == [("POST", "/basket", "count=2")]
