"""Whom an action is addressed to. A lasting answer covers only those that its question showed."""

import re
from itertools import pairwise
from urllib.parse import unquote

from plainview.policy.actions.classify import ParsedRequest
from plainview.policy.request import Request
from plainview.policy.urls.sites import site_of, site_of_url
from plainview.secrets.phrases import Phrases, words_of

ADDRESSED_KINDS = frozenset({"sending", "sharing", "payment", "settings"})


def _phrases(text: str) -> Phrases[bool]:
    return Phrases((phrase.strip(), True) for phrase in text.split(","))


_RECIPIENT_FIELDS = _phrases(
    "^to$, ^cc$, ^bcc$, to$, to account, to address, to addresses, to email, to user, to id, to number, recipient,"
    "recipients, rcpt, receiver, payee, payees, beneficiary, creditor, destination, ^dest$, iban, account number,"
    "routing number, sort code, wallet, invitee, invitees, attendees, guests, grantee, delegate, collaborator,"
    "collaborators, share with, shared with, new owner, forward, forwarding, webhook, channel, chat id, room id,"
    "conversation id"
)
# These name someone else, unless the action is a purchase, where they name the buyer.
_PERSON_FIELDS = _phrases(
    "^user$, ^users$, user id, user ids, user name, ^login$, ^handle$, member, members, phone, mobile, ^account$,"
    "account id, ssh key, public key, ^key$"
)
_TRANSFER_WORDS = _phrases(
    "transfer, transfers, payout, payouts, withdraw, withdrawal, send, wire, remit, payee, payees"
)
_CARD_FIELDS = _phrases("card, cc number, cvv, cvc, payment method, payment token, stripe token")
_AMOUNT_FIELDS = _phrases("amount")
# The segment that follows one of these in a path says to whom.
_COLLECTIONS = frozenset(
    [
        "users",
        "channels",
        "chats",
        "rooms",
        "conversations",
        "contacts",
        "members",
        "collaborators",
        "payees",
        "recipients",
    ]
)
_MAIL_ADDRESS = re.compile(r"(?<![^\s<>(),;:\"\[\]])[^\s<>(),;:\"\[\]@]++@[\w-]++(?:\.[\w-]++)++")
_IBAN = re.compile(r"\b[A-Z]{2}\d{2}(?: ?[A-Z\d]){11,30}\b")


def recipients_in(request: Request, kinds: frozenset[str]) -> frozenset[str] | None:
    """In lower case. None if the request can't be read, and so could name anybody."""
    if kinds.isdisjoint(ADDRESSED_KINDS):
        return frozenset()
    parsed = ParsedRequest(request)
    if parsed.unreadable:
        return None
    fields = parsed.fields + [argument for mutation in parsed.mutations for argument in mutation.arguments]
    named = [([words_of(part) for part in re.split(r"[.\[\]]+", name)], value.strip()) for name, value in fields]
    segments = [unquote(segment) for segment in request.path.split("/") if segment]
    is_purchase = kinds & ADDRESSED_KINDS == {"payment"} and not _is_transfer(segments, [name for name, _ in named])
    found = {after for before, after in pairwise(segments) if before.lower() in _COLLECTIONS and not is_purchase}
    for name, value in [*named, *(([], segment) for segment in segments)]:
        found.update(_IBAN.findall(value))
        if _RECIPIENT_FIELDS.find(name) or (not is_purchase and _PERSON_FIELDS.find(name)):
            found.update(_each_of(value))
        elif not is_purchase:
            found.update(_MAIL_ADDRESS.findall(value))
            if value.lower().startswith(("http://", "https://")) and site_of_url(value) != site_of(request.origin.host):
                found.add(value)
    return frozenset(value.casefold() for value in found if value)


def _is_transfer(segments: list[str], names: list[list[list[str]]]) -> bool:
    def has(phrases: Phrases[bool]) -> bool:
        return any(map(phrases.find, names))

    return bool(_TRANSFER_WORDS.find([*map(words_of, segments)])) or (has(_AMOUNT_FIELDS) and not has(_CARD_FIELDS))


def _each_of(value: str) -> list[str]:
    """A list such as "Ada <ada@example.org>, bob" names each, whatever their order or display names."""
    parts = [part.strip() for part in re.split(r"[,;\n]", value)]
    return [one for part in parts for one in (_whole_addresses(part) or [part])]


def _whole_addresses(part: str) -> list[str]:
    """None may be missed, so a part with an @ that is in no address counts as it stands."""
    addresses = _MAIL_ADDRESS.findall(part)
    return addresses if len(addresses) == part.count("@") else []
