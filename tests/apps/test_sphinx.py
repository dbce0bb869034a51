"""A Sphinx site, and its search that fetches and quotes pages, work through the proxy as they do without it."""

import subprocess
import sys

from apps.comparison import HERE, compare, publish
from support.site import Site


def search_the_manual(visit):
    page = visit.page
    page.goto(f"{visit.url}/index.html")
    visit.look("Everything about boiling water")

    page.locator("input[name=q]").fill("whistle")
    page.keyboard.press("Enter")
    page.wait_for_url("**/search.html?*")
    page.locator("p.context").wait_for()
    visit.look("Heat the water")

    page.locator("ul.search a").first.click()
    page.wait_for_url("**/reference.html*")
    visit.look("Hide Search Matches")
    page.locator("h1", has_text="Reference").hover()
    visit.look("Reference¶")

    page.locator(".body").get_by_role("link", name="Care").click()
    page.wait_for_url("**/care.html")
    visit.look("Never heat an empty kettle.", hides=["The quiet heron counts lanterns."])


def test_read_search_and_follow_a_result(browser, proxy, tmp_path):
    subprocess.run(
        [sys.executable, "-m", "sphinx", "-qC", "-D", "project=Kettle", HERE / "manual", tmp_path], check=True
    )

    def start_server():
        site = Site()
        publish(site, "", tmp_path)
        return site

    assert compare(browser, proxy, start_server, search_the_manual) == []
