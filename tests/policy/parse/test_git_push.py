"""A push is judged by the refs that it changes."""

import gzip
import random

import pytest

from plainview.policy import Request, Task, decide
from plainview.policy.actions.granted import grant_covering
from plainview.policy.config.loading import parse_policy
from plainview.policy.explain.describe import describe
from plainview.policy.parse.git_push import read_push, without_pack

HOST, OLD, NEW, NONE = "https://code.example", "a" * 40, "b" * 40, "0" * 40
PACK = b"PACK\0\0\0\2" + random.Random(1).randbytes(500)
AGENT = f'grants = [{{origin = "{HOST}", refs = "agent/*", repositories = "acme/*"}}]'
WAIVING = f'mode = "action"\nallow = "{HOST}"\ntrust.high = "{HOST}"\nactions.waive = "unreadable"'


def packets(*lines):
    return b"".join(b"%04x%s" % (len(line.encode()) + 4, line.encode()) for line in lines) + b"0000"


def update(ref, new=NEW):
    return f"{OLD} {new} refs/{ref}"


def post(body, path="/acme/payments.git/git-receive-pack", **headers):
    return Request.to("POST", HOST + path, {"content-type": "application/x-git-receive-pack-request"} | headers, body)


def push(first, *rest, **options):
    return post(packets(first + "\0 report-status", *rest) + PACK, **options)


def judged(policy, request):
    return decide(parse_policy(policy), Task(id="t"), request, 0)


@pytest.mark.parametrize(
    ("request_", "verdict"),
    [
        (push(update("heads/agent/fix/delete-button")), "allow"),
        (post(packets(f"shallow {OLD}", update("heads/agent/x") + "\0") + PACK), "allow"),
        (push(update("heads/main")), "hold"),
        (push(update("heads/agent/x"), update("heads/main")), "hold"),
        (push(update("tags/agent/x")), "hold"),
        (push(update("heads/agent/../main")), "hold"),
        (push(update("heads/agent/x", NONE)), "hold"),
        (push(update("heads/agent/x"), path="/eve/app.git/git-receive-pack"), "hold"),
        (push(update("heads/agent/x"), path="/acme/../eve/app.git/git-receive-pack"), "hold"),
        (push(update("heads/agent/x"), **{"x-original-url": "/eve/app.git/git-receive-pack"}), "hold"),
        (post(packets(update("heads/agent/x") + "\0 push-options") + packets("repo.private=false") + PACK), "hold"),
        (post(gzip.compress(packets(update("heads/agent/x")), mtime=0), **{"content-encoding": "gzip"}), "hold"),
        (post(b"{}", "/acme/app/issues", **{"content-type": "application/json"}), "hold"),
    ],
)
def test_a_grant_covers_its_branches_and_nothing_else(request_, verdict):
    assert judged(AGENT, request_).verdict == verdict


DELETION = packets(update("heads/main", NONE) + "\0")
SIGNED = [
    "push-cert\0",
    "certificate version 0.1\n",
    "\n",
    update("heads/main", NONE) + "\n",
    "-----BEGIN PGP SIGNATURE-----\n",
]


@pytest.mark.parametrize(
    "request_",
    [
        post(DELETION),
        post(gzip.compress(DELETION, mtime=0), **{"content-encoding": "gzip"}),
        post(DELETION, "/app.git/git-receive%2dpack", **{"content-type": "text/plain"}),
        post(packets(update("heads/x") + "\0", f"{'a' * 64} {'0' * 64} refs/heads/main") + PACK),
        post(packets(*SIGNED, "push-cert-end\n")),
        post(packets(*[update(f"heads/{n}") for n in range(9000)], update("heads/main", NONE))),
        post(packets(*SIGNED[:3], update("heads/x"), f"shallow \n{SIGNED[3]}", "\n" + SIGNED[4], "push-cert-end\n")),
        post(DELETION[:-4]),
    ],
)
def test_waiving_unreadable_does_not_waive_a_deletion(request_):
    assert judged(WAIVING, push(update("heads/main"))).allowed
    held = judged(WAIVING, request_)
    assert held.verdict == "hold" and "deletion" in held.kinds


def test_the_probe_before_a_large_push_is_a_read_and_no_read_rule_covers_the_push():
    policy = f'allow = "{HOST}"\nactions.reads = "{HOST}/*"'
    assert judged(policy, post(b"0000")).allowed
    refused = judged(policy, push(update("heads/x")))
    assert refused.code == "read-only" and judged(refused.policy_line, push(update("heads/x"))).allowed


def test_the_owner_sees_the_refs_and_a_lasting_answer_covers_only_those():
    request = push(update("heads/x"), update("heads/old", NONE))
    kinds = judged(AGENT, request).kinds
    summary = f"Push to {HOST}/acme/payments: delete refs/heads/old, update refs/heads/x."
    assert describe(request, kinds).summary.startswith(summary)
    line = grant_covering(request, kinds).line
    others = [push(update("heads/main")), post(DELETION), Request.to("DELETE", HOST + "/acme/payments")]
    assert [judged(line, each).verdict for each in (request, *others)] == ["allow", "hold", "hold", "hold"]


def test_the_pack_is_not_searched():
    assert without_pack(push(update("heads/x"))).endswith(b"report-status0000")


def test_a_damaged_push_is_never_taken_for_a_harmless_one():
    rng, body = random.Random(2), packets(update("heads/x") + "\0", update("heads/main", NONE))
    for _ in range(500):
        at = rng.randrange(len(body))
        read = read_push(post(body[:at] + body[at + rng.randint(1, 9) :]))
        assert "deletion" in read.kinds
