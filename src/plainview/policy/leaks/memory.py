"""What a task has been shown, and which secrets belong to which site."""

import hashlib
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal

from plainview.errors import PlainviewError
from plainview.policy.leaks.spelled_hosts import SpelledBySite
from plainview.policy.tracing.sources import Sources
from plainview.secrets.encodings import MIN_VALUE_BYTES, KnownValues

# The exchange that would pass one of these bounds is refused.
MAX_SECRETS = 20_000
MAX_SECRETS_PER_SITE = 5_000
MAX_SECRET_CHARACTERS = 16 << 20
# Values that their sites have replaced. Past this, the site that has the most forgets its oldest.
MAX_REPLACED = 1_000
# Ten times the cookies that a browser keeps for a site. Past it, each that is no sign-in replaces the one before.
MANY_SECRETS = 2_000
# These permit things, so the oldest can make room.
MAX_PERMITS = 50_000
MAX_SHOWN = 200_000

DIGEST_BYTES = 16
# What a secret takes once it is indexed in each encoding, and a digest in its set.
_SECRET_BYTES = 3_000
_FACT_BYTES = 120
_NEEDLE_LENGTH = 64
_MAX_NEEDLE_LENGTH = 256
_ARMOURED = re.compile(r"-----BEGIN[A-Z +]{1,40}-----((?:[^-]|-(?!----))*+)")
_LINE_MARKS = re.compile(r"\\[nr]|[\\\s]")
_TOKEN_RUN = re.compile(r"[\w+/=.-]{32,}", re.ASCII)

# An "identifier" is for its site's scripts to use: a random cookie not named like a session, or a token in a page.
type SecretKind = Literal["cookie", "identifier", "token", "password", "credential"]
type Fact = Literal[
    "cookie", "may-go", "referred", "public", "page", "resource", "link", "redirect", "fragment", "sent"
]


class MemoryFullError(PlainviewError):
    """The task can't protect another secret."""


@dataclass(frozen=True, slots=True, repr=False)
class Secret:
    """`site` is as `sites.site_of` gives it. Several sites may own one value."""

    value: str
    site: str
    kind: SecretKind = "credential"
    # Where the site keeps it, such as a cookie's name. The next value there replaces it, and so does an empty one.
    slot: str = ""


@dataclass(frozen=True, slots=True)
class Lesson:
    """What an exchange teaches a task. `permits` and `shown` hold digests of facts."""

    secrets: tuple[Secret, ...] = ()
    permits: tuple[bytes, ...] = ()
    shown: tuple[bytes, ...] = ()
    # Why the task is private from now on. The task keeps this, not its memory.
    private: str = ""
    user_agent: str = ""
    # The task has made its first request.
    begun: bool = False
    # Sites.
    signed_in: tuple[str, ...] = ()
    # A site, and a host name that a request to it spelled.
    spelled: tuple[tuple[str, str], ...] = ()

    @property
    def has_lasting_facts(self) -> bool:
        """Whether it holds anything that restricts, and so must never make room."""
        return bool(self.secrets or self.user_agent or self.begun or self.signed_in or self.spelled)

    @property
    def has_facts(self) -> bool:
        """Whether it holds anything for a memory."""
        return bool(self.permits or self.shown) or self.has_lasting_facts

    def __add__(self, other: "Lesson") -> "Lesson":
        return Lesson(
            self.secrets + other.secrets,
            self.permits + other.permits,
            self.shown + other.shown,
            self.private or other.private,
            self.user_agent or other.user_agent,
            self.begun or other.begun,
            self.signed_in + other.signed_in,
            self.spelled + other.spelled,
        )


def digest(fact: Fact, *subjects: str) -> bytes:
    text = "\0".join((fact, *subjects))
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=DIGEST_BYTES).digest()


def may_go(value: str, site: str) -> bytes:
    """The permit for a secret or a key to go to a site that does not own it. The site "*" is every site."""
    return digest("may-go", needle_of(value), site)


def needle_of(value: str) -> str:
    """The part of a value that is searched for. That of a long token is its end, where the signature is."""
    if armoured := _ARMOURED.match(value):  # Each format spells its line breaks and armour in its own way.
        value = _LINE_MARKS.sub("", armoured[1]) or value
    if len(value) <= _NEEDLE_LENGTH:
        return value
    run = max(_TOKEN_RUN.findall(value), key=len, default="")
    return run[-_NEEDLE_LENGTH:] if run else value[-_MAX_NEEDLE_LENGTH:]


class _Recent:
    """A set that forgets its oldest member to take a new one."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._order: deque[bytes] = deque()
        self.members: set[bytes] = set()

    def update(self, members: Iterable[bytes]) -> None:
        for member in self.lacking(members):
            self.members.add(member)
            self._order.append(member)
        while len(self._order) > self._size:
            self.members.remove(self._order.popleft())

    def lacking(self, members: Iterable[bytes]) -> tuple[bytes, ...]:
        return tuple(member for member in dict.fromkeys(members) if member not in self.members)


class _Slots:
    """The value that each site keeps in each of its slots, and those that it has replaced, the oldest first."""

    def __init__(self) -> None:
        self._current: dict[tuple[str, str], Secret] = {}
        self._holders: Counter[Secret] = Counter()
        self._replaced: dict[str, dict[Secret, None]] = {}
        self._count = 0

    def changes(self, secret: Secret) -> bool:
        return bool(secret.slot) and self._current.get((secret.site, secret.slot)) != _searchable(secret)

    def put(self, secret: Secret) -> Secret | None:
        """The value to forget, if there are now too many."""
        replaced = self._replaced.setdefault(secret.site, {})
        self._count -= len(replaced)
        if old := self._current.pop((secret.site, secret.slot), None):
            self._holders[old] -= 1
            if not self._holders[old]:
                del self._holders[old]
                replaced[old] = None
        if new := _searchable(secret):
            self._current[secret.site, secret.slot] = new
            self._holders[new] += 1
            replaced.pop(new, None)
        self._count += len(replaced)
        if self._count <= MAX_REPLACED:
            return None
        most = max(self._replaced.values(), key=len)
        del most[oldest := next(iter(most))]
        self._count -= 1
        return oldest

    def history(self) -> Iterator[Secret]:
        """What to put, in order, to arrive at this state."""
        for site, replaced in self._replaced.items():
            yield from (replace(secret, slot="replaced") for secret in (*replaced, Secret("", site)))
        yield from (replace(secret, slot=slot) for (_, slot), secret in self._current.items())


def _searchable(secret: Secret) -> Secret | None:
    if len(secret.value.encode(errors="replace")) < MIN_VALUE_BYTES:
        return None
    return replace(secret, slot="") if secret.slot else secret


class Memory:
    """The sum of a task's lessons. Only `learn` changes what it knows, and one thread may do that while others read."""

    def __init__(self, *lessons: Lesson) -> None:
        self.needles = KnownValues()
        # The one that the task sent while it knew nothing, which the open web is given in place of any later one.
        self.user_agent = ""
        self.begun = False
        self.signed_in: frozenset[str] = frozenset()
        self.spelled = SpelledBySite()
        self.sources = Sources()
        # What header lines and hosts carry. Most are the same in every request, and need only one search.
        self.searched: dict[tuple[str, str], list[Any]] = {}
        self._owners: dict[str, tuple[Secret, ...]] = {}
        self._slots = _Slots()
        self._undotted: dict[str, str] = {}
        self._per_site: Counter[str] = Counter()
        self._characters = 0
        self._permits = _Recent(MAX_PERMITS)
        self._shown = _Recent(MAX_SHOWN)
        for lesson in lessons:
            self.learn(lesson)

    def __contains__(self, fact: bytes) -> bool:
        return fact in self._permits.members or fact in self._shown.members

    @property
    def size(self) -> int:
        """Roughly, in bytes."""
        facts = len(self._permits.members) + len(self._shown.members) + len(self.spelled.names)
        return self._characters + _SECRET_BYTES * len(self.needles) + _FACT_BYTES * facts + self.sources.size

    def secrets(self) -> tuple[Secret, ...]:
        return tuple(secret for owners in self._owners.values() for secret in owners)

    def lasting(self) -> Lesson:
        """One lesson in the place of all the lasting facts that were learned."""
        lesson = Lesson((*self.secrets(), *self._slots.history()), user_agent=self.user_agent, begun=self.begun)
        return replace(lesson, signed_in=tuple(self.signed_in), spelled=tuple(self.spelled.names))

    def has_secrets_of(self, site: str) -> bool:
        return site in self._per_site

    def has_many_secrets_of(self, site: str) -> bool:
        return self._per_site[site] >= MANY_SECRETS

    def needle_spelled(self, found: str) -> str:
        """The needle that a member of `needles` stands for."""
        return found if found in self._owners else self._undotted.get(found, found)

    def owners(self, value: str) -> tuple[Secret, ...]:
        """Every claim to a value, or to the needle of one."""
        return self._owners.get(needle_of(value), ())

    def news(self, lesson: Lesson) -> Lesson:
        """What is not known yet of a lesson. Raises MemoryFullError if its secrets would not fit."""
        secrets = tuple(
            each for each in dict.fromkeys(lesson.secrets) if self._is_new(each) or self._slots.changes(each)
        )
        if secrets:
            self._check_room(tuple(filter(self._is_new, secrets)))
        return Lesson(
            secrets,
            self._permits.lacking(lesson.permits),
            self._shown.lacking(lesson.shown),
            lesson.private,
            "" if self.user_agent else lesson.user_agent,
            lesson.begun and not self.begun,
            tuple(site for site in dict.fromkeys(lesson.signed_in) if site not in self.signed_in),
            self.spelled.lacking(lesson.spelled),
        )

    def learn(self, lesson: Lesson) -> None:
        for secret in lesson.secrets:
            if self._is_new(secret):
                self._add(replace(secret, slot=""))
            if self._slots.changes(secret) and (oldest := self._slots.put(secret)):
                self._forget(oldest)
        self._permits.update(lesson.permits)
        self._shown.update(lesson.shown)
        self.spelled.update(lesson.spelled)
        self.user_agent = self.user_agent or lesson.user_agent
        self.begun |= lesson.begun
        if lesson.signed_in:
            self.signed_in |= frozenset(lesson.signed_in)

    def _add(self, secret: Secret) -> None:
        needle = needle_of(secret.value)
        self._owners[needle] = (*self._owners.get(needle, ()), secret)
        self._per_site[secret.site] += 1
        self._characters += len(secret.value)
        self.needles.add(needle)
        if "." in needle:  # Host names are searched with their dots taken out.
            self._undotted[needle.replace(".", "")] = needle
            self.needles.add(needle.replace(".", ""))
        self.searched = {}

    def _forget(self, secret: Secret) -> None:
        needle, owners = needle_of(secret.value), self.owners(secret.value)
        if secret not in owners:  # Another value with the same needle stands for it.
            return
        self._per_site[secret.site] -= 1
        self._characters -= len(secret.value)
        self.searched = {}
        if others := tuple(owner for owner in owners if owner != secret):
            self._owners[needle] = others
            return
        del self._owners[needle]
        if self._undotted.get(undotted := needle.replace(".", "")) == needle:
            del self._undotted[undotted]
        for spelling in (needle, undotted):
            if spelling not in self._owners and spelling not in self._undotted:
                self.needles.discard(spelling)

    def _is_new(self, secret: Secret) -> bool:
        if not _searchable(secret):
            return False
        return all((known.site, known.kind) != (secret.site, secret.kind) for known in self.owners(secret.value))

    def _check_room(self, secrets: tuple[Secret, ...]) -> None:
        for site, count in Counter(secret.site for secret in secrets).items():
            if self._per_site[site] + count > MAX_SECRETS_PER_SITE:
                raise MemoryFullError(f"The task can keep track of no more than {MAX_SECRETS_PER_SITE} secrets a site.")
        characters = self._characters + sum(len(secret.value) for secret in secrets)
        if self._per_site.total() + len(secrets) > MAX_SECRETS or characters > MAX_SECRET_CHARACTERS:
            raise MemoryFullError("The task can keep track of no more secrets.")


# The default wherever a memory is asked for. Nothing may be taught to it.
NO_MEMORY = Memory()
