"""A notification tells of a held request, and can neither answer it nor carry a page's markup."""

import hmac
import json
import os
import re
import threading
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.holding import HOLDING, held_request
from support.proxy import eventually, running_proxy

from plainview.agent import Gate, Step
from plainview.errors import PlainviewError
from plainview.notify import desktop
from plainview.notify.webhook import Webhook
from plainview.notify.wording import MAX_CHARACTERS, inert, message
from plainview.policy.config.loading import parse_policy
from plainview.tasks import Approval

HOSTILE = '<!channel> @everyone [pay](https://example.test/x) `a` &amp; " & do shell script "id'


@pytest.fixture(scope="module")
def bin_folder(tmp_path_factory):
    """Holds the desktop's programs, which here write down their arguments."""
    folder = tmp_path_factory.mktemp("bin")
    for name in ("notify-send", "osascript"):
        (folder / name).write_text(f'#!/bin/sh\nprintf "%s\\n" "$@" > {folder}/draft; mv {folder}/draft {folder}/shown')
        (folder / name).chmod(0o755)
    return folder


@pytest.fixture(scope="module")
def proxy(bin_folder):
    variables = {"HOOK_KEY": "heron-and-egret", "PATH": f"{bin_folder}:{os.environ['PATH']}"}
    with mock.patch.dict(os.environ, variables), running_proxy("127.0.0.1:*") as proxy:
        yield proxy


def approval(text):
    times = {"created": 0, "deadline": 0, "expires": 0}
    words = dict.fromkeys(("summary", "url", "triggered_by_url", "reason"), text)
    names = {"id": "ab12", "task": "t", "run": "", "fingerprint": "", "method": "POST", "trust_level": "medium"}
    return Approval(**times, **words, **names, fields=[(text, text)] * 40)


def test_a_signed_webhook_and_the_desktop_hear_of_it_and_it_stays_held(proxy, site, other_site, bin_folder):
    hook = other_site.serve("/hook", '{"approve": true}')
    proxy.reset(HOLDING + f'notify = {{desktop = true, webhook = "{hook}", secret_from_env = "HOOK_KEY"}}')
    with held_request(proxy, site.url + "/notes", b"password=reed-and-rushes") as (held, reply):
        [post] = eventually(lambda: other_site.received)
        eventually((bin_folder / "shown").exists)
        assert not reply.done()
    signed = f"{post.headers['Plainview-Timestamp']}.".encode() + post.body
    assert post.headers["Plainview-Signature"] == "sha256=" + hmac.digest(b"heron-and-egret", signed, "sha256").hex()
    payload = json.loads(post.body)
    assert payload["approval"]["id"] == held.id and held.id in payload["text"] and b"reed-and" not in post.body
    assert held.id in (bin_folder / "shown").read_text() and not site.received


def test_a_webhook_that_hangs_delays_nothing_and_its_loss_is_logged(proxy, site, other_site):
    released = threading.Event()

    def hang_then_redirect(handler):
        released.wait(60)
        handler.wfile.write(b"HTTP/1.1 307 Moved\r\nLocation: /elsewhere\r\nContent-Length: 0\r\n\r\n")

    proxy.reset(HOLDING + f'notify.webhook = "{other_site.handle("/hook", hang_then_redirect)}"')
    with held_request(proxy, site.url + "/notes") as (held, reply):
        eventually(lambda: other_site.received)
        assert proxy.fetch(site.serve("/page", "<p>Opening hours")).status == 200
        released.set()
        [lost] = eventually(lambda: proxy.audit("notification-lost"))
        assert (lost["approval"], reply.done()) == (held.id, False) and "307" in lost["reason"]
    assert site.targets == ["/page"] and "/elsewhere" not in other_site.targets


def test_a_gate_logs_a_lost_notification_off_standard_output_and_keeps_no_thread(proxy, site, capsys, caplog):
    hook = site.handle("/hook", lambda handler: handler.wfile.write(b"HTTP/1.1 404 X\r\n\r\n"))
    proxy.reset(f'{HOLDING}notify.webhook = "{hook}"')
    with Gate(proxy.state_dir, confirm=lambda _: eventually(lambda: "was lost" in caplog.text)) as gate:
        assert gate.check(Step("click", site.url, frozenset({"deletion"})))
    eventually(lambda: not any("_deliver" in thread.name for thread in threading.enumerate()))
    assert capsys.readouterr().out == ""


def test_a_webhook_is_tried_again_after_a_server_error(site):
    statuses = iter([b"503", b"204"])
    url = site.handle("/hook", lambda handler: handler.wfile.write(b"HTTP/1.1 %s X\r\n\r\n" % next(statuses)))
    Webhook(url).post(approval("Delete a book"))
    assert len(site.received) == 2


def test_a_service_that_takes_only_text_gets_only_text(site):
    def like_google_chat(handler):
        status = b"200" if list(json.loads(site.received[-1].body)) == ["text"] else b"400"
        handler.wfile.write(b"HTTP/1.1 %s X\r\n\r\n" % status)

    Webhook(site.handle("/hook", like_google_chat)).post(approval("Delete a book"))
    assert "Delete a book" in json.loads(site.received[-1].body)["text"]


def test_chat_text_has_no_markup_mention_or_link():
    text = message(approval(HOSTILE))
    assert not re.search(r"[<>@`&]|\]\(|://|example\.test", text) and len(text) == MAX_CHARACTERS
    assert inert("Pay 12.50 to first_name") == "Pay 12.50 to first_name"


@given(st.text())
def test_any_text_becomes_one_inert_line(text):
    assert inert(text).isprintable() and not re.search(r"[<>@`&\\]|://", inert(text))


@pytest.mark.parametrize("platform", ["linux", "darwin"])
def test_desktop_text_is_only_ever_an_argument(platform):
    *fixed, _, body = desktop.command(approval("-e " + HOSTILE), platform)
    assert fixed == desktop.command(approval("plain"), platform)[:-2]
    assert body.startswith("Task") and not re.search("[<&]", body)


@pytest.mark.parametrize(
    ("keys", "complaint"),
    [
        ('webhook = "hooks.example.test"', "http or https URL"),
        ('webhook_from_env = "NO_SUCH_HOOK"', "NO_SUCH_HOOK is not set"),
        ('secret_from_env = "PATH"', "none is set"),
    ],
)
def test_a_wrong_setting_is_named(keys, complaint):
    with pytest.raises(PlainviewError, match=complaint):
        Webhook.of(parse_policy(f"[notify]\n{keys}").notify)
