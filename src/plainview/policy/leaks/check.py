"""Whether what a request carries may go where the request is going."""

from plainview.policy.config.schema import Policy
from plainview.policy.config.trust import Level
from plainview.policy.decision import Decision, refusal
from plainview.policy.leaks.memory import Memory, Secret, may_go
from plainview.policy.leaks.page_requests import asking_site
from plainview.policy.leaks.secret_search import Carried, Item
from plainview.policy.origins import Origin
from plainview.policy.parse.body import read_query
from plainview.policy.request import Request
from plainview.policy.urls.sites import site_of
from plainview.secrets.key_formats import AWS_KEY_ID, JWT, KeyFormat, format_of

CODE = "secret-leak"
_SIGNATURES = ("x-amz-signature", "signature")
_NOUNS = {"identifier": "private identifier", "credential": "brokered credential"}


def find_leak(policy: Policy, request: Request, memory: Memory, carried: Carried) -> Item | None:
    return next((item for item in carried.items if not _may_go(policy, request, memory, item)), None)


def refuse_leak(request: Request, memory: Memory, item: Item) -> Decision:
    """It never quotes the value, and so leaves out a host name that spells it."""
    where = "another site" if item.place == "host name" else str(request.origin)
    if owners := memory.owners(item.value):
        owner = owners[0]
        what = f"a {_NOUNS.get(owner.kind, owner.kind)} of {owner.site}"
        remedy = f"If {owner.site} is meant to share its secrets with that origin:"
        line = f'secrets.share."{_as_pattern(owner.site)}" = ["{where}"]'
    else:
        what = f"a key ({item.format.name if item.format else 'unknown'})"
        remedy, line = "If that origin is meant to be sent such keys:", f'secrets.accept_keys = ["{where}"]'
    reason = f"This would send {what} to {where}, in the request's {item.place}."
    if item.place == "host name":
        remedy, line = "Review what the task has read: no site asks for a secret in its name.", ""
    return refusal(CODE, reason, remedy, line, "secrets")


def holds(memory: Memory, site: str, value: str) -> bool:
    """Whether a site owns a value or has been let have it."""
    return any(owner.site == site for owner in memory.owners(value)) or may_go(value, site) in memory


def _may_go(policy: Policy, request: Request, memory: Memory, item: Item) -> bool:
    if holds(memory, site_of(request.origin.host), item.value):
        return True
    if owners := memory.owners(item.value):
        return _secret_may_go(policy, request, item, owners)
    # With neither owner nor format, it was forgotten since the search.
    return item.format is None or _key_may_go(policy, request, memory, item, item.format)


def _secret_may_go(policy: Policy, request: Request, item: Item, owners: tuple[Secret, ...]) -> bool:
    origin = request.origin
    if any(policy.secrets.shares(owner.site, origin) or _was_issued_by(origin, owner.value) for owner in owners):
        return True
    # Scripts hand a visitor's id to the services that their page uses, and set one id as a cookie on many sites.
    only_an_id = all(owner.kind == "identifier" for owner in owners)
    is_shared_cookie = item.place == "cookies" and not format_of(owners[0].value)
    return only_an_id and (is_shared_cookie or asking_site(request) in {owner.site for owner in owners})


def _key_may_go(policy: Policy, request: Request, memory: Memory, item: Item, key_format: KeyFormat) -> bool:
    origin = request.origin
    if key_format.is_issuer(origin.host) or policy.secrets.key_takers.match(origin):
        return True
    # A key in use becomes this site's. A trusted origin may be the owner's own GitLab or model gateway.
    is_in_use = item.place in ("cookies", "credentials")
    if is_in_use and (key_format.any_issuer or policy.trust.level(origin) >= Level.MEDIUM):
        return True
    if _is_signed_link(request, item):
        return True
    if not key_format.published:
        return False
    # A page may have had it from its own site in a way that the proxy does not follow, such as a WebSocket.
    to_its_own_site = request.label == "subresource" and asking_site(request) == site_of(origin.host)
    return to_its_own_site or may_go(item.value, "*") in memory


def _was_issued_by(origin: Origin, value: str) -> bool:
    key_format = format_of(value)
    return key_format is not None and key_format.is_issuer(origin.host)


def _is_signed_link(request: Request, item: Item) -> bool:
    """Whether the key is how a presigned URL or a share link says who made it. Such a link is made to be handed on."""
    if item.place != "URL" or request.method not in ("GET", "HEAD") or item.format is None:
        return False
    fields = {name.lower(): value for name, value in read_query(request.query).fields}
    if item.format is JWT:
        return item.value in (*request.path.split("/"), *fields.values())
    signers = (fields.get(name, "").partition("/")[0] for name in ("x-amz-credential", "awsaccesskeyid"))
    return item.format is AWS_KEY_ID and item.value in signers and not fields.keys().isdisjoint(_SIGNATURES)


def _as_pattern(site: str) -> str:
    return f"[{site}]" if ":" in site else site
