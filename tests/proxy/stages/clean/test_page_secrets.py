"""Without sensitive_data_access the agent can't read passwords and keys, and no page or saved value suffers."""

import json
import re
from urllib.parse import parse_qs, urlencode

import pytest
from support.proxy import running_proxy

ACTING = 'mode = "action"\ntrust.high = ["127.0.0.1:*"]\nactions.waive = ["password", "settings"]\n'
KEY = "ghp_" + "a1B2c3D4e" * 4
TOKEN = "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJhbm4ifQ.c2lnbmF0dXJlLTQx"
PEM = "-----BEGIN {0} KEY-----\n{1}\n-----END {0} KEY-----".format("PRIVATE", "bm90IGEga2V5IGF0IGFsbA" * 3)
PAGE = f"""<!doctype html><p>Your key: <code>{KEY}</code> <button data-clipboard-text="{KEY}">Copy</button>
<form method=post action=/notes><input type=PASSWORD name=smtp value="reed&amp;rushes"><input name=key value="{KEY}">
<textarea name=text>Use {KEY} here</textarea><button id=save>Save</button></form>"""


@pytest.fixture(scope="module")
def proxy():
    with running_proxy("127.0.0.1:*", policy=ACTING) as proxy:
        yield proxy


def test_they_are_unreadable_and_are_saved_whole(page, site):
    site.serve("/notes", "<p>Saved")
    page.goto(site.serve("/edit", PAGE))
    seen = page.content() + page.locator("[name=smtp]").input_value()
    assert "Your key" in seen and KEY not in seen and "rushes" not in seen
    page.click("#save")
    page.wait_for_url("**/notes")
    assert page.inner_text("body") == "Saved"
    [saved] = [parse_qs(request.body.decode()) for request in site.received if request.method == "POST"]
    assert saved == {"smtp": ["reed&rushes"], "key": [KEY], "text": [f"Use {KEY} here"]}


def test_data_that_the_agent_reads_goes_back_as_it_came(proxy, site):
    record = {"key": KEY, "pem": PEM, "jwt": TOKEN}
    read = proxy.fetch(site.serve("/record.json", json.dumps(record))).text
    assert KEY not in read and "bm90" not in read and json.loads(read)["jwt"] == TOKEN
    proxy.fetch(site.url + "/notes", "POST", read, {"Content-Type": "application/json"})
    assert json.loads(site.received[-1].body) == record


def test_a_private_key_in_a_form_goes_back_to_its_site(proxy, site):
    pem = PEM.replace("bm90", "b+90", 1).replace("bm90", "\nbm/0")
    page = f"<!doctype html><form method=post action=/notes><textarea name=key>{pem}</textarea></form>"
    sealed = re.search("<textarea[^>]*>([^<]*)", proxy.fetch(site.serve("/keys", page)).text)[1]
    assert "bm/0" not in sealed
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    proxy.fetch(site.url + "/notes", "POST", urlencode({"key": sealed}), form)
    assert parse_qs(site.received[-1].body.decode())["key"][0].split() == pem.split()
    other = urlencode({"key": pem.replace("GFsbA", "GFsbB")})
    assert proxy.fetch(site.url + "/notes", "POST", other, form).status == 403


def test_what_pages_run_on_is_left_alone(proxy, site):
    kept = [
        f'<meta name="csrf-token" content="{TOKEN}">',
        f'<script>start("{KEY}")</script>',
        f'<input type="hidden" name="csrf" value="{TOKEN}">',
        '<input type="password" value="********">',
        f"<p>Set ghp_{'x' * 36}, or AIza{'a1B2c' * 7}, or open https://example.test/?t={TOKEN}</p>",
    ]
    read = proxy.fetch(site.serve("/app", "<!doctype html>" + "".join(kept))).text
    assert [markup for markup in kept if markup not in read] == []
    own = site.serve("/token.json", json.dumps({"access_token": KEY}))
    assert KEY in proxy.fetch(own, headers={"Sec-Fetch-Dest": "empty", "Referer": site.url}).text


def test_the_owner_can_let_the_agent_read_them(proxy, site):
    proxy.reset("sensitive_data_access = true")
    read = proxy.fetch(site.serve("/edit", PAGE)).text
    proxy.reset(ACTING)
    assert read.count(KEY) == 4 and "rushes" in read
