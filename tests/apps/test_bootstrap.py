"""Bootstrap's components open, close and submit through the proxy as they do without it."""

from apps.comparison import HERE, PACKAGES, compare, publish
from support.site import Site

MENU, TAB, ANSWER, SLIDE, MODAL = "Your earlier orders", "Parcels leave", "Lemon and salt", "Each lid", "A note for"


def start_server():
    site = Site()
    publish(site, "", PACKAGES / "bootstrap/dist", "*/bootstrap*.min.*s")
    site.serve("/", (HERE / "pages/bootstrap.html").read_text())
    site.serve("/note", "<p>The packer has your note.</p>")
    return site


def use_every_component(visit):
    page = visit.page

    def click(name, event, role="button"):
        """Click, and wait for the event with which Bootstrap says that its transition is over."""
        page.evaluate("event => { window.done = new Promise(end => addEventListener(event, () => end())) }", event)
        page.get_by_role(role, name=name).click()
        page.evaluate("done")

    page.goto(visit.url)
    visit.look("Hammered from one sheet", hides=[MENU, TAB, ANSWER, SLIDE, MODAL])
    page.keyboard.press("Tab")
    visit.look("Skip to the content")
    page.keyboard.press("Tab")
    page.get_by_role("button", name="Prices").hover()
    visit.look("Prices include all taxes")

    click("Delivery", "shown.bs.tab", role="tab")
    page.locator(".tooltip").wait_for(state="detached")
    visit.look("Parcels leave on Tuesdays and Fridays.", hides=["Hammered from one sheet"])
    click("Does it tarnish?", "shown.bs.collapse")
    visit.look(ANSWER, hides=["Gas and wood"])
    click("Next", "slid.bs.carousel")
    visit.look(SLIDE, hides=["The first kettle"])
    click("Account", "shown.bs.dropdown")
    visit.look(MENU)
    click("Leave a note", "shown.bs.modal")
    visit.look(MODAL, hides=[MENU])

    page.get_by_role("button", name="Keep the note").click()
    page.wait_for_url("**/note")
    visit.look("The packer has your note.")


def test_dropdown_modal_tabs_collapse_carousel_and_tooltip(browser, proxy):
    sent = compare(browser, proxy, start_server, use_every_component)
    assert sent == [("POST", "/note", "text=Wrap+it+twice%2C+please.&paper=Brown+paper&choice=keep")]
