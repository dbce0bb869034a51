"""What one job of one agent has been granted, and what has happened to it. This is a stored format."""

import time
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Literal
from urllib.parse import unquote

from pydantic import BaseModel, ConfigDict, Field

from plainview.policy.config.additions import with_additions
from plainview.policy.config.fields import Mode, Patterns, Words
from plainview.policy.config.schema import Policy
from plainview.policy.origins import Origin
from plainview.policy.urls.patterns import OriginList

DEFAULT_TASK = "default"
# In `tainted_by` or `typed_on`, once it is full: every origin counts.
EVERY_ORIGIN = "*"
MAX_TYPED_ORIGINS = 200


class Stored(BaseModel):
    model_config = ConfigDict(frozen=True)

    def but[T: Stored](self: T, **changes: object) -> T:
        """A copy with some fields changed. Unlike `model_copy`, it leaves cached properties behind."""
        return type(self).model_validate({name: getattr(self, name) for name in type(self).model_fields} | changes)


class Elevation(Stored):
    """Action mode and at least medium trust on some origins, for a time and a budget of its own."""

    id: str
    origins: Patterns
    expires: float
    budget: int = Field(ge=0)
    spent: int = 0
    # A revoked elevation is kept until it expires, so that its token can't bring it back.
    revoked: bool = False
    # What the task expects to do. No methods or paths means any; no kinds means nothing sensitive.
    methods: Words = ()
    paths: tuple[str, ...] = ()
    kinds: Words = ()

    @cached_property
    def _origins(self) -> OriginList:
        return OriginList(self.origins)

    def covers(self, origin: Origin, now: float) -> bool:
        return not self.revoked and now < self.expires and self._origins.match(origin) is not None

    def expects(self, method: str, path: str, kinds: frozenset[str]) -> bool:
        """A path that is named in full, with no kinds, is expected whatever its kind."""
        if self.methods and method.lower() not in self.methods:
            return False
        path = unquote(path)
        # An origin may resolve these, and so serve a path that no pattern names.
        climbs = ".." in path or "\\" in path
        if self.paths and (climbs or not any(fnmatchcase(path, pattern) for pattern in self.paths)):
            return False
        return kinds.issubset(self.kinds) or (not self.kinds and path in self.paths)


class Alert(Stored):
    time: float
    url: str
    risk: int
    rules: tuple[str, ...] = ()


class Handover(Stored):
    """The approval of a step, left for the one request that the step causes."""

    id: str
    origin: str
    # The origin of the frame that the step was taken in.
    page: str
    expires: float
    # A person approved the step, and was shown these kinds, this path, and the alerts up to this time.
    approval: str | None = None
    kinds: tuple[str, ...] = ()
    path: str | None = None
    alerts_until: float = 0
    # The keys of the traced values that they were shown.
    traced: tuple[str, ...] = ()
    # The page on which a password was typed. The approval also covers the steps that finish and send its form.
    sign_in: str = ""
    # What was approved is telling an unnamed origin something, and no action.
    for_words: bool = False
    # What an approved request said, in actions/confirmation.py's terms. It covers only the form that confirms that.
    confirms: str = ""
    # The step may have sent nothing yet. This covers no request, only the step that finishes the act.
    awaits_step: bool = False
    # It covers no ordinary action, as one that a taint holds.
    only_its_kinds: bool = False


class Writes(Stored):
    """What the budget needs to know of the action gate's last step, and of the writes since."""

    step_time: float = 0
    # False for a navigation, after which whatever a script sends is the page's own doing.
    is_gesture: bool = False
    paid: bool = False
    # Digests of the writes that pages have made unprompted.
    polls: tuple[str, ...] = ()
    # How many writes have cost nothing in this minute of the clock.
    minute: int = 0
    free: int = 0


class Task(Stored):
    id: str
    # Differs each time that a task of this name is started, so nothing granted to one run serves the next.
    run: str = ""
    started: float = 0
    # The run that was made by asking for a task that nobody had started. If it changes, the store lost the task.
    first_use: str = ""
    # On a gateway: a keyed hash of its proxy credentials, and the text of its own policy, if it has one.
    login: str = Field(default="", repr=False)
    policy: str = ""
    # On a gateway: when it ends by itself.
    expires: float | None = None
    status: Literal["running", "paused", "ended"] = "running"
    pause_reason: str = ""
    # None leaves these two to the policy.
    mode: Mode | None = None
    budget: int | None = Field(default=None, ge=0)
    # What the policy said when a proxy last looked, for showing to a person.
    policy_mode: Mode | None = None
    policy_budget: int | None = None
    policy_file: str = ""
    # Policy lines that the owner has added for this run.
    additions: tuple[str, ...] = ()
    origins: Patterns = ()
    spent: int = 0
    elevations: tuple[Elevation, ...] = ()
    handovers: tuple[Handover, ...] = ()
    # What plainview started for the task: a browser with no cookies, or an agent with a shell. Empty if neither.
    client: Literal["", "browser", "shell"] = ""
    # None while no gate has passed a step.
    writes: Writes | None = None
    # Digests of the addresses whose download was allowed, until the browser has saved them.
    downloads: tuple[str, ...] = ()
    # The command that started the task, if it made up its name. The task ends when that command does.
    started_by: str = ""
    # A gate that sees all typing drives the task's browser.
    gated: bool = False
    # The origins of the frames where the agent has typed anything but a search.
    typed_on: tuple[str, ...] = ()
    tainted_by: tuple[str, ...] = ()
    # Why the task counts as knowing something private, or "".
    private: str = ""
    alerts: tuple[Alert, ...] = ()
    # Keeps its time limits true when the clock is set; see system/clock.py.
    clock: str = ""
    # The cookies that the proxy keeps for this run, encrypted.
    session: str = Field(default="", repr=False)

    @cached_property
    def allowed_origins(self) -> OriginList:
        return OriginList(self.origins)

    @property
    def has_expired(self) -> bool:
        return self.expires is not None and time.time() >= self.expires

    def amended(self, policy: Policy) -> Policy:
        """The policy as it holds for this task."""
        return with_additions(policy, self.additions, read_only=self.mode == "read-only")

    @property
    def has_time_limits(self) -> bool:
        return bool(self.elevations or self.handovers or self.expires)

    def later_by(self, seconds: float) -> "Task":
        """With every time limit moved."""
        return self.but(
            expires=self.expires and self.expires + seconds,
            elevations=[each.but(expires=each.expires + seconds) for each in self.elevations],
            handovers=[each.but(expires=each.expires + seconds) for each in self.handovers],
        )

    def distrusts(self, origin: Origin) -> bool:
        return bool(self.tainted_by) and (str(origin) in self.tainted_by or EVERY_ORIGIN in self.tainted_by)

    def was_typed_on(self, origin: Origin) -> bool:
        return str(origin) in self.typed_on or EVERY_ORIGIN in self.typed_on

    def typed_at(self, origin: Origin) -> "Task":
        name = str(origin) if len(self.typed_on) < MAX_TYPED_ORIGINS else EVERY_ORIGIN
        return self if self.was_typed_on(origin) else self.but(typed_on=[*self.typed_on, name])

    def elevations_on(self, origin: Origin, now: float) -> list[Elevation]:
        return [elevation for elevation in self.elevations if elevation.covers(origin, now)]

    def charged(self, elevation_id: str | None, units: int = 1) -> "Task":
        """The task after one action, paid for by that elevation or else by its own budget."""
        if elevation_id is None:
            return self.but(spent=self.spent + units)
        elevations = [e.but(spent=e.spent + units) if e.id == elevation_id else e for e in self.elevations]
        return self.but(elevations=elevations)
