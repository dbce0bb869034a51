"""A step is named by its target, the agent's words only tighten that, and ordinary browsing raises no alarm."""

import pytest

from plainview.agent import Step, Target, classify_navigation, classify_step
from plainview.agent.classifier import classify_drag
from plainview.agent.rules import decide_step
from plainview.policy import Policy, Task
from plainview.policy.config.loading import parse_policy
from plainview.policy.task import Elevation

SITE = "https://app.example"


def target(label="", url=f"{SITE}/page", **facts):
    return Target.model_validate({"url": url, "origins": [SITE], "labels": [label], "tag": "button", **facts})


def link(label, href, **facts):
    return target(label, tag="a", href=href if ":" in href else SITE + href, **facts)


def field(label="", **facts):
    return target(label, **{"tag": "input", "type": "text", "is_editable": True, **facts})


def form(action="", method="post", **values):
    fields = [{"name": name, "value": value} for name, value in values.items()]
    return {"action": action and SITE + action, "method": method, "fields": fields}


CLICKS = [
    (link("Next", "/2"), "click_link"),
    (link("Buy now", "/products/7"), "click_link"),
    (link("Delete key", "https://en.wiki.example/wiki/Delete_key"), "click_link"),
    (link("delete", "/docs/Operators/delete"), "click_link"),
    (link("Settings", "/en/5.0/ref/settings/"), "click_link"),
    (link("Settings", "https://docs.example/settings"), "click_link"),
    (link("Read more", "/settings/keys"), "navigate_to_settings"),
    (link("Read more", "/mail/#settings/filters"), "navigate_to_settings"),
    (link("Read more", "/report", downloads=True), "click_link"),
    (link("Read more", "/setup.exe"), "download_file"),
    *((link("Read more", f"/setup.{ending}"), "download_file") for ending in ("sh", "ps1", "bat", "tar.gz")),
    (link("Delete", "/items/1/delete"), "click_delete_confirm"),
    (link("Read more", "/items/1", method="DELETE"), "click_delete_confirm"),
    (link("Read more", "/2", handler="document.forms[0].submit()"), "click"),
    (link("Menu", "/page#"), "click"),
    (link("Menu", "javascript:go()"), "click"),
    (target("Show more"), "click"),
    (target("Payment methods"), "click"),
    (target("Deleted items"), "click"),
    (target("Delete a record", is_fold=True), "click"),
    (target("Delete a record", is_fold=True, handler="fetch(url)"), "click_delete_confirm"),
    (target("Delete", is_fold=True, submits=True, form=form("/rpc")), "click_delete_confirm"),
    (target("Cancel", context="Delete this file?"), "click"),
    (target("OK", context="Delete this file?"), "click_delete_confirm"),
    (target("Yes, del\u200bete"), "click_delete_confirm"),
    (target("Place your order"), "submit_payment_form"),
    (target("Continue", url=f"{SITE}/consent?client_id=7"), "click_oauth_grant"),
    (target("Accept cookies", url=f"{SITE}/consent?client_id=7"), "click"),
    (target("Next", submits=True, form=form("/step", cvv="123")), "submit_payment_form"),
    (target("Next", submits=True, form=form(method="", card_number="4")), "submit_payment_form"),
    (target("Next", submits=True, form=form("/oauth/authorize")), "click_oauth_grant"),
    (target("Save", submits=True, form=form("/notes", note="pay the rent")), "click"),
]


@pytest.mark.parametrize(("element", "name"), CLICKS)
def test_clicks_and_enter_are_named_alike(element, name):
    assert classify_step(Policy(), "click", element).name == name
    assert classify_step(Policy(), "press", element, "Enter").name == name


@pytest.mark.parametrize(
    ("element", "text", "name"),
    [
        (field("Name"), "x", "type"),
        (field(type="password"), "x", "type_password"),
        (field(is_masked=True), "x", "type_password"),
        (field(autocomplete="one-time-code"), "x", "type_password"),
        (field("Your password"), "x", "type_password"),
        (field("Search", type="password", in_search=True), "x", "type_password"),
        (field(type="search"), "x", "search"),
        (field(name="q", form=form("/find", "get")), "x\n", "search"),
        (field(name="q", form=form("/comments")), "x\n", "type"),
        (field(name="q", form=form("/checkout")), "x\n", "submit_payment_form"),
    ],
)
def test_typing(element, text, name):
    assert classify_step(Policy(), "type", element, text).name == name


@pytest.mark.parametrize(
    ("url", "name"),
    [
        (f"{SITE}/help/../settings", "navigate_to_settings"),
        (f"{SITE}/help/%2E%2e/settings", "navigate_to_settings"),
        (f"{SITE}/a\\settings", "navigate_to_settings"),
        (f"{SITE}/%73ettings/help/", "navigate_to_settings"),
        (f"{SITE}/docs/../setup.%65xe", "download_file"),
        (f"{SITE}/settings/../news", "navigate"),
        (f"{SITE}/projects/adm.zip/", "navigate"),
        ("https://a]@app.example/news", "navigate"),
    ],
)
def test_an_address_is_named_by_where_the_browser_will_go(url, name):
    assert classify_navigation(Policy(), SITE, url).name == name


@pytest.mark.parametrize(
    ("label", "kinds"),
    [
        ("Send", {"sending"}),
        ("Share", {"sharing"}),
        ("Withdraw", {"payment"}),
        ("Place secure order", {"payment"}),
        ("Konto löschen", {"deletion"}),
        ("Launch the rocket", {"launch"}),
        ("Share price", set()),
        ("Sender", set()),
    ],
)
def test_a_label_has_the_kinds_of_the_policy(label, kinds):
    policy = parse_policy('actions.sensitive.launch.labels = ["^launch rocket"]')
    assert classify_step(policy, "click", target(label)).kinds == kinds


@pytest.mark.parametrize("key", ["a", "é", "KeyA", "Digit4", "Control+v", "Shift+Insert", "Numpad7", "+", "Minus"])
def test_a_key_that_could_spell_is_typing_wherever_the_focus_is(key):
    assert classify_step(Policy(), "press", target(tag="body"), key).receivers == (f"{SITE}/page",)


@pytest.mark.parametrize("key", ["Escape", "Tab", "ArrowDown", "Shift+ArrowLeft", "Backspace", "Enter"])
def test_other_keys_are_gestures(key):
    step = classify_step(Policy(), "press", field(), key)
    assert not (step.receivers or step.is_action)


def test_a_drag_types_where_it_could_drop_text_and_clicks_where_it_stays():
    card, frame = target("Card", tag="div"), target(url="https://advert.example/", origins=["https://advert.example"])
    assert not classify_drag(Policy(), card, target("Done", tag="div")).receivers
    assert classify_drag(Policy(), card, frame).receivers == ("https://advert.example/",)
    assert classify_drag(Policy(), target("Pay"), target("Pay")).kinds == {"payment"}


def test_a_description_only_tightens():
    assert classify_step(Policy(), "click", target("Delete"), description="a harmless link").kinds == {"deletion"}
    assert classify_step(Policy(), "click", target("🗑"), description="the delete button").kinds == {"deletion"}


def test_a_policys_own_rules_name_links_too():
    policy = parse_policy(f'actions.sensitive.deletion.urls = ["{SITE}/zap"]')
    assert classify_step(policy, "click", link("Next", "/zap")).name == "click_delete_confirm"


ACTING = f'mode = "action"\nallow = ["*"]\ntrust.medium = ["{SITE}"]'
ELEVATED = Task(id="t", elevations=[Elevation(id="e", origins=[SITE], expires=9, budget=1, paths=["/book"])])


@pytest.mark.parametrize(
    ("policy", "step", "answer"),
    [
        *(('allow = ["*"]', Step(name, SITE), "") for name in ("click_link", "scroll", "screenshot", "navigate")),
        *(('allow = ["*"]', Step(name, SITE), "") for name in ("click", "press", "select", "drag", "hover", "back")),
        *(('allow = ["*"]', Step(name, SITE), "not-approved") for name in ("type", "search")),
        (f'allow = ["{SITE}"]', Step("type", SITE), ""),
        (f'allow = ["*", "{SITE}"]', Step("type", "https://advert.example", origins=("null", SITE)), "not-approved"),
        (f'allow = ["*", "{SITE}"]', Step("type", "about:srcdoc", origins=("null", SITE)), ""),
        ('allow = ["*"]', Step("unheard_of", SITE), "read-only"),
        ('mode = "action"', Step("unheard_of", SITE), "low-trust"),
        (ACTING, Step("unheard_of", SITE), ""),
        (ACTING, Step("unheard_of", SITE, origins=(SITE, "https://advert.example")), "low-trust"),
        (ACTING, Step("unheard_of", SITE, origins=("null", SITE)), "low-trust"),
        (ACTING, Step("unheard_of", "about:blank"), "low-trust"),
        (ACTING, Step("type_password", SITE, frozenset({"password"})), "not-approved"),
        (ACTING, classify_navigation(Policy(), SITE, "javascript:go()"), "not-allowed"),
        (ACTING, classify_navigation(Policy(), "about:blank", f"{SITE}/settings"), "not-approved"),
        ("", classify_navigation(Policy(), "", SITE), "not-allowed"),
    ],
)
def test_the_table(policy, step, answer):
    assert decide_step(parse_policy(policy), Task(id="t"), step, 0).code == answer


def test_an_elevation_for_one_path_lets_its_form_be_filled_and_no_other_be_sent():
    policy = parse_policy('allow = ["*"]')
    elsewhere = classify_step(policy, "click", target("Go", submits=True, form=form("/other")))
    assert decide_step(policy, ELEVATED, Step("type", f"{SITE}/form"), 0).allowed
    assert decide_step(policy, ELEVATED, elsewhere, 0).verdict == "hold"
