"""An htmx app, with table fragments, out-of-band swaps and history, works through the proxy as it does without it."""

import pytest
from apps.comparison import HERE, PACKAGES, compare, publish
from support.site import Site

HINT, BUSY = "Count the back room too.", "Looking through the shelves"
EDIT = '<button hx-get="/kettle/form" hx-target="closest tr" hx-swap="outerHTML">Recount</button>'
REPLIES = {
    "/search": f"""<tr><td>Kettle</td><td>3 left {EDIT}<span hidden>The quiet heron counts lanterns.</span></td></tr>
        <tr><td>Kettle lid</td><td>9 left</td></tr>""",
    "/kettle/form": f"""<tr><td>Kettle <span class="hint">{HINT}</span></td><td>
        <input name="left" value="3" aria-label="Left"><input type="hidden" name="shelf" value="By the east window">
        <textarea name="remark" hidden>Dented ones are not counted.</textarea>
        <button hx-put="/kettle" hx-include="closest tr" hx-target="closest tr" hx-swap="outerHTML">Keep</button>
        </td></tr>""",
    "/kettle": """<tr><td>Kettle</td><td>5 left</td></tr>
        <tr id="total" hx-swap-oob="true"><td>The count was kept.</td></tr>""",
    "/about": "<!doctype html><title>About</title><h1>Since 1911</h1><p hidden>The owl keeps the ledger.</p>",
}


def recount_the_kettles(visit):
    page = visit.page
    page.goto(visit.url)
    visit.look("12 left", hides=[BUSY])
    page.get_by_label("Search").fill("kettle")
    visit.look("Kettle lid", hides=["The quiet heron", BUSY])

    page.get_by_role("button", name="Recount").click()
    visit.look("Keep", hides=[HINT])
    page.get_by_label("Left").fill("5")
    visit.look(HINT)
    page.get_by_role("button", name="Keep").click()
    visit.look("The count was kept.")

    page.get_by_role("link", name="About the shop").click()
    visit.look("Since 1911", hides=["The owl keeps the ledger."])
    page.go_back()
    visit.look("About the shop", hides=[BUSY])


@pytest.mark.parametrize("package", ["htmx2", "htmx4"])
def test_search_edit_a_row_and_go_back(browser, proxy, package):
    def start_server():
        site = Site()
        publish(site, "", PACKAGES / package / "dist", "htmx.min.js")
        for path, body in {"/": (HERE / "pages/htmx.html").read_text(), **REPLIES}.items():
            site.serve(path, body)
        return site

    ((method, _, body),) = compare(browser, proxy, start_server, recount_the_kettles)
    assert method == "PUT"
    assert all(part in body for part in ("left=5", "east", "Dented"))
