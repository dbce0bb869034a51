"""What signs a task in to a site: the passwords and sessions that it sends, and the tokens that it is handed."""

import base64
import contextlib
import json
import re
from collections.abc import Iterator
from dataclasses import replace

from plainview.content.values import UnreadableError
from plainview.policy.config.schema import Policy
from plainview.policy.leaks.cookies import cookies_sent, secrecy
from plainview.policy.leaks.memory import Memory, Secret, SecretKind, digest
from plainview.policy.leaks.page_requests import asking_page
from plainview.policy.leaks.secret_search import is_credential_header
from plainview.policy.parse.body import plain_body, read_body, read_query
from plainview.policy.request import Request
from plainview.policy.task import Task
from plainview.policy.urls.sites import site_of, site_of_url
from plainview.secrets.key_formats import JWT, format_of
from plainview.secrets.names import classes_of, is_password
from plainview.secrets.phrases import words_of
from plainview.secrets.randomness import could_be_token, looks_random

# What a field such as "show_password" holds.
_SWITCH = frozenset({"", "0", "1", "true", "false", "on", "off", "null"})
_SIGN_IN_PATH = re.compile(r"log[-_]?[io]n|sign[-_]?[io]n|auth(?!or(?!iz))|token|session|callback", re.IGNORECASE)
_ANSWERS = frozenset({"SAMLResponse", "SAMLart", "id_token", "openid.sig", "oauth_verifier", "wresult"})
_MAX_AUDIENCES = 8


def credentials_in_fields(request: Request) -> Iterator[tuple[str, SecretKind]]:
    """Scripts put the public keys of services into URLs, so a subresource's query does not count."""
    fields = read_query(request.query).fields if request.query and request.label != "subresource" else []
    fields = [field for field in fields if field[0].lower() != "pass"]  # In a URL, that is a ticket.
    if request.body:
        headers = {name: value for name, value in request.headers.items() if name != "content-encoding"}
        with contextlib.suppress(UnreadableError):
            fields += read_body(replace(request, headers=headers, body=plain_body(request))).fields
    for name, value in fields:
        if is_password(name) and value.lower() not in _SWITCH:
            yield value, "password"
        elif _is_token(name, value):
            yield value, "token"


def credentials_sent(request: Request) -> Iterator[Secret]:
    site = site_of(request.origin.host)
    for name, value in request.headers.items():
        if value and is_credential_header(name):  # One too plain to search for still signs the task in.
            yield from (Secret(token, site, "token") for token in credentials_in_header(value) or [""])
    if request.body or "?" in request.target:
        yield from (Secret(value, site, kind) for value, kind in credentials_in_fields(request))


def older_sessions(policy: Policy, request: Request, memory: Memory) -> Iterator[Secret]:
    """The cookies of a request that could be a session, and that the task did not see being set."""
    site = site_of(request.origin.host)
    for _, cookie, was_set in cookies_sent(request.headers.get("cookie", ""), site):
        if was_set not in memory and (kind := secrecy(cookie, policy.secrets.public_cookies)):
            yield Secret(cookie.value, site, kind)


def is_signed_in(policy: Policy, task: Task, request: Request, memory: Memory) -> bool:
    """Whether the task is signed in to the request's site, or would be by this request's headers."""
    if site_of(request.origin.host) in memory.signed_in:
        return True
    if task.client != "browser" and any(older_sessions(policy, request, memory)):
        return True
    return any(map(is_credential_header, request.headers)) and not is_anonymous(task, request, memory)


def is_anonymous(task: Task, request: Request, memory: Memory) -> bool:
    """Whether a token in this exchange can only be a public page's own, such as the key to its search service."""
    page = asking_page(request)
    if task.client != "browser" or request.label != "subresource" or not page or task.was_typed_on(page):
        return False
    site = site_of(page.host)
    return digest("page", str(page)) in memory and site not in memory.signed_in and was_referred(site) not in memory


def was_referred(site: str) -> bytes:
    """The fact that a sign-on or a signed-in page led to a site, so that a session which it sets is the owner's."""
    return digest("referred", site)


def is_callback(request: Request) -> bool:
    """Whether the request brings the answer of an OAuth, OpenID, SAML or CAS provider."""
    fields = dict(read_query(request.query).fields + read_body(request).fields)
    has_code = could_be_token(fields.get("code", "")) and ("state" in fields or _SIGN_IN_PATH.search(request.path))
    return bool(has_code) or not _ANSWERS.isdisjoint(fields) or fields.get("ticket", "").startswith("ST-")


def may_sign_in(request: Request) -> bool:
    return request.method == "POST" or _SIGN_IN_PATH.search(request.path) is not None


def tokens_granted(request: Request, response: bytes) -> list[str]:
    """A field that is only called "token" pages through lists as often as not, so it needs more to go on."""
    at_sign_in = _SIGN_IN_PATH.search(request.path) is not None

    def is_bare_token(name: str, value: str) -> bool:
        is_bare = "".join(words_of(name.rpartition(".")[2])) in ("token", "sessionid")
        return is_bare and bool(format_of(value) or (at_sign_in and looks_random(value)))

    fields = read_body(Request("POST", request.origin, body=response)).fields
    return [value for name, value in fields if _is_token(name, value) or is_bare_token(name, value)]


def audiences(token: str) -> list[str]:
    """The sites that a JSON web token says it is for or from. Ask this only of a token as its issuer gave it."""
    claims = None
    if format_of(token) is JWT:
        with contextlib.suppress(ValueError, RecursionError):
            claims = json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))
    if not isinstance(claims, dict):
        return []
    audience = claims.get("aud")
    urls = [claims.get("iss"), *(audience[:_MAX_AUDIENCES] if isinstance(audience, list) else [audience])]
    return [site for url in urls if isinstance(url, str) and (site := site_of_url(url))]


def credentials_in_header(value: str) -> list[str]:
    """The token without its scheme, and for basic authentication the password as well."""
    scheme, _, rest = value.strip().partition(" ")
    token = rest.strip() or scheme
    if scheme.lower() == "basic":
        with contextlib.suppress(ValueError):
            user, _, password = base64.b64decode(token + "==").decode(errors="replace").partition(":")
            return [token, password or user]
    return [token] if could_be_token(token) else []


def _is_token(name: str, value: str) -> bool:
    return "token" in classes_of(name.rpartition(".")[2]) and could_be_token(value)
