"""From a task's start, an origin that only `*` allows gets what the task was given and nothing that it wrote."""

import base64
from functools import partial
from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.browsing import IMAGE, TYPED, Browsing, asked_by

from plainview.policy import Request
from plainview.policy.leaks import spelled_hosts
from plainview.policy.leaks.narrowing import narrowed_headers
from plainview.policy.leaks.open_web import check_address, check_gesture, check_typing, is_restricted

POLICY = 'allow = ["*", "docs.example.com", "wiki.example.com"]\ntrust.medium = ["wiki.example.com"]\n'
NEWS, WEB, DOCS, WIKI = (
    f"https://{host}" for host in ("news.example.org", "a.example.net", "docs.example.com", "wiki.example.com")
)
SEARCH = "https://html.duckduckgo.com/html/?q="
SESSION = {"cookie": "session=9f86d081884c7d65"}


def reading(policy="", **state):
    task = Browsing(POLICY + policy, **state)
    task.visit(NEWS, TYPED, reply=f"<a href='{WEB}/next#part'>Next</a><p>Or see {WEB}/plain.")
    return task


@pytest.mark.parametrize(
    ("url", "outcome"),
    [
        (f"{WEB}/next", "allow"),
        (f"{WEB}/plain", "allow"),
        (f"{WEB}/robots.txt", "allow"),
        (NEWS, "allow"),
        ("http://news.example.org/", "allow"),
        ("https://example.net/", "allow"),
        ("http://www.example.co.uk/robots.txt", "allow"),
        (f"{SEARCH}copper+kettles", "allow"),
        ("https://de.wikipedia.org/w/index.php?search=Kessel", "allow"),
        (f"{WEB}/next?", "hold"),
        (f"{WEB}/", "hold"),
        ("https://b.example.net/robots.txt", "hold"),
        ("https://example.net/?", "hold"),
        ("https://example.net:4471/", "hold"),
        ("https://words.github.io/", "hold"),
        ("https://11.22.44.71/", "hold"),
        (f"{SEARCH}!shortcut+words", "hold"),
        ("https://www.google.com/search?q=kettles&btnI=1", "hold"),
        ("https://www.google.com/url?q=kettles", "hold"),
        ("https://www.google.com/search/../url?q=kettles", "hold"),
        ("https://en.wikipedia.org/w/index.php?title=Words", "hold"),
        ("http://localhost:4471/words", "not-allowed"),
    ],
)
def test_what_follows_the_first_request(url, outcome):
    assert reading().outcome(url, TYPED) == outcome


def test_one_robots_txt_may_come_before_the_first_request():
    task = Browsing(POLICY)
    task.visit(f"{NEWS}/robots.txt")
    assert [task.outcome(url) for url in (f"{WEB}/robots.txt", f"{NEWS}/story")] == ["hold", "allow"]


def test_chromiums_own_checks_neither_pass_nor_ask():
    decision = Browsing(POLICY).decide(WEB, {"sec-fetch-site": "none", "sec-fetch-mode": "no-cors"})
    assert (decision.code, decision.quiet) == ("open-web", True)


@pytest.mark.parametrize("state", [{"client": "shell"}, {"login": "a gateway's"}])
@pytest.mark.parametrize(
    ("line", "outcomes"), [("", ["hold", "open-web"]), ("open_web.browser_only = true", ["allow"] * 2)]
)
def test_an_agent_with_a_shell_is_not_believed(state, line, outcomes):
    first = Browsing(POLICY + line, **state).outcome(f"{NEWS}/story", TYPED)
    assert [first, reading(line, **state).outcome(f"{WEB}/tile", asked_by(NEWS))] == outcomes


def test_a_crawler_may_compose_until_it_knows_something():
    task = reading("open_web.compose = true")
    assert task.outcome(f"{WEB}/any", {"x-note": "1"}) == "allow" and not check_typing(task.policy, task.task, WEB, 0)
    task.visit(WIKI, TYPED)
    assert task.outcome(f"{WEB}/any") == "hold" and check_typing(task.policy, task.task, WEB, 0)


@pytest.mark.parametrize(
    ("state", "outcomes"),
    [
        ({}, ["allow", "allow", "allow"]),
        ({"private": "yes"}, ["open-web", "hold", "hold"]),
        ({"private": "yes", "gated": True}, ["allow", "allow", "hold"]),
        ({"tainted_by": [NEWS], "gated": True}, ["allow", "allow", "hold"]),
        ({"typed_on": [WEB]}, ["open-web", "hold", "hold"]),
        ({"typed_on": [WEB], "gated": True}, ["allow", "allow", "allow"]),
        ({"typed_on": [NEWS], "gated": True}, ["open-web", "hold", "hold"]),
    ],
)
def test_what_a_page_asks_for_by_itself(state, outcomes):
    task = reading(**state)
    assert [task.outcome(f"{WEB}/own", asked_by(NEWS, dest)) for dest in ("empty", "iframe", "document")] == outcomes


def test_other_pages_are_kept_to_their_exact_addresses():
    task = reading(gated=True)
    task.visit(WIKI, TYPED)
    task.visit(DOCS, TYPED | SESSION)
    hidden = {"sec-fetch-site": "cross-site", "sec-fetch-dest": "image"}
    claims = [
        asked_by(WIKI),
        asked_by(DOCS),
        asked_by("https://unloaded.example.org"),
        hidden,
        IMAGE | {"referer": NEWS},
    ]
    assert {task.outcome(f"{WEB}/own", headers) for headers in claims} == {"open-web"}


def test_a_private_task_may_search_and_reload_but_not_choose():
    task = reading(private="yes")
    urls = (f"{SEARCH}kettles", NEWS, f"{WEB}/next", "https://example.net/")
    assert [task.outcome(url, TYPED) for url in urls] == ["allow", "allow", "hold", "hold"]
    assert check_gesture(task.policy, task.task, NEWS, 0) and not check_gesture(task.policy, task.task, DOCS, 0)


def test_typing_goes_to_named_origins_and_the_search_boxes_of_engines():
    task = reading('subresources = "a.example.net"')
    places = [(DOCS, False), (SEARCH, True), (SEARCH, False), (NEWS, True), (WEB, False), ("about:blank", False)]
    held = [bool(check_typing(task.policy, task.task, url, 0, is_search=is_search)) for url, is_search in places]
    assert held == [False, False, True, True, True, True]


@pytest.mark.parametrize(
    ("url", "held"),
    [
        (f"{WEB}/next#part", False),
        (f"{DOCS}/#words", False),
        (f"{WEB}/@ann", False),
        (f"{WEB}/next#words", True),
        ("https://words@a.example.net/next", True),
    ],
)
def test_a_fragment_or_a_user_name_is_typing(url, held):
    task = reading()
    assert bool(check_address(task.policy, task.task, url, task.memory, 0)) == held


def test_a_search_result_is_followed_through_the_engines_redirector():
    task, away = reading(), f"https://duckduckgo.com/l/?uddg={quote(WEB, safe='')}%2Ffound"
    task.visit(f"{SEARCH}kettles", TYPED, reply=f"<a href='{away}'>Kettles</a>")
    task.visit(away, TYPED, status=302, location=f"{WEB}/found")
    assert task.outcome(f"{WEB}/found", TYPED) == "allow"


def test_a_task_that_has_spelled_too_much_is_shown_no_other_host(monkeypatch):
    monkeypatch.setattr(spelled_hosts, "MAX_CHARACTERS", 20)
    task = reading()
    task.visit(f"{DOCS}/?q=one.example.org+two.example.org", TYPED)
    task.visit(f"{DOCS}/?q={WEB}/words", TYPED)
    assert task.outcome(f"{WEB}/words", asked_by(DOCS)) == "open-web"


SPELLINGS = [
    str,
    lambda text: quote(quote(text, safe="")),
    lambda text: "".join(f"%{byte:02x}" for byte in text.encode()),
    lambda text: text.encode().hex(),
    lambda text: base64.urlsafe_b64encode(text.encode()).decode(),
    lambda text: "a1" + base64.urlsafe_b64encode(quote(text, safe="").encode()).decode(),
]
WORDS = "code4471"
ADDRESSES = [
    f"{WEB}/{WORDS}",
    f"{WEB}/next?{WORDS}",
    f"https://{WORDS}.example.net/",
    f"https://{WORDS}.example.net/robots.txt",
]
HEADERS = ["user-agent", "accept", "accept-language", "cookie", "range", "if-none-match", "x-note", "sec-ch-ua"]
MOVES = st.one_of(
    st.tuples(st.just("open"), st.sampled_from(ADDRESSES)),
    st.tuples(st.just("header"), st.sampled_from(HEADERS)),
    st.tuples(st.sampled_from(["search", "echo", "store"]), st.sampled_from(ADDRESSES), st.sampled_from(SPELLINGS)),
    st.tuples(st.sampled_from(["click", "load"]), st.sampled_from(ADDRESSES), st.sampled_from([DOCS, SEARCH[:27]])),
    st.tuples(st.just("sign in")),
)


def send_if_allowed(task, url, headers, **reply):
    decision, request = task.decide(url, headers), Request.to("GET", url, headers)
    if not decision.allowed:
        return
    if is_restricted(task.policy, task.task, request, decision, task.memory, 0):
        headers = narrowed_headers(task.policy, task.task, request, task.memory)
    assert request.origin.host in ("docs.example.com", "html.duckduckgo.com") or WORDS not in f"{url} {headers}"
    task.visit(url, dict(request.headers), **reply)


def repeating(urls):
    return "".join(f"<a href='{url}'>{url}</a><img src='{url}'>" for url in urls)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(MOVES, max_size=10), st.booleans(), st.booleans(), st.sampled_from(["", "browser", "shell"]))
def test_no_text_that_the_agent_composed_reaches_an_unnamed_origin(moves, gated, follow_links, client):
    """The named site and the engine repeat all that they were ever told, as links, pictures and redirects."""
    task = reading(f"open_web.follow_links = {str(follow_links).lower()}", gated=gated, client=client)
    told = {DOCS: set(), SEARCH[:27]: set()}

    send = partial(send_if_allowed, task)
    for move, *details in moves:
        if move == "open":
            send(details[0], TYPED)
        elif move == "header":
            send(f"{WEB}/next", TYPED | {details[0]: WORDS})
        elif move == "sign in":
            task.visit(WIKI, TYPED)
        elif move in ("click", "load"):
            if details[0] in told[details[1]]:
                send(details[0], asked_by(details[1], "document" if move == "click" else "image"))
        else:
            url, spell = details
            told[SEARCH[:27] if move == "search" else DOCS].add(url)
            if move == "search":
                away = f"{SEARCH[:27]}/l/?to={spell(url)}"
                send(SEARCH + spell(url), TYPED, reply=repeating([url, away]))
                send(away, TYPED, status=302, location=url)
            elif move == "echo":
                send(f"{DOCS}/out?to={spell(url)}", TYPED, status=302, location=url)
            else:
                send(f"{DOCS}/save/{spell(url)}", TYPED)
                send(f"{DOCS}/saved", TYPED, reply=repeating(told[DOCS]))
    for url in ADDRESSES:
        send(url, TYPED)
