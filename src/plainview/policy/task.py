"""What one job of one agent has been granted, and what has happened to it. This is a stored format."""

from fnmatch import fnmatchcase
from functools import cached_property
from typing import Literal
from urllib.parse import unquote

from pydantic import BaseModel, ConfigDict, Field

from plainview.policy.fields import Mode, Patterns, Words
from plainview.policy.origins import Origin
from plainview.policy.patterns import OriginList

DEFAULT_TASK = "default"
# In `tainted_by`, once it is full: every origin counts as untrusted.
EVERY_ORIGIN = "*"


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
    """What a step that passed the action gate leaves for the request that it causes. Each part serves once."""

    id: str
    origin: str
    # The origin of the frame that the step was taken in.
    page: str
    expires: float
    # The step spent a unit: of this elevation's budget, or else of the task's.
    paid: bool = False
    elevation_id: str | None = None
    # A person approved the step, and was shown these kinds, this path, and the alerts up to this time.
    approval: str | None = None
    kinds: tuple[str, ...] = ()
    path: str | None = None
    alerts_until: float = 0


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
    status: Literal["running", "paused", "ended"] = "running"
    pause_reason: str = ""
    # None leaves these two to the policy.
    mode: Mode | None = None
    budget: int | None = Field(default=None, ge=0)
    # What the policy said when a proxy last looked, for showing to a person.
    policy_mode: Mode | None = None
    policy_budget: int | None = None
    origins: Patterns = ()
    spent: int = 0
    elevations: tuple[Elevation, ...] = ()
    handovers: tuple[Handover, ...] = ()
    tainted_by: tuple[str, ...] = ()
    # Why the task counts as knowing something private, or "".
    private: str = ""
    alerts: tuple[Alert, ...] = ()
    # The cookies that the proxy keeps for this run, encrypted.
    session: str = Field(default="", repr=False)

    @cached_property
    def allowed_origins(self) -> OriginList:
        return OriginList(self.origins)

    def distrusts(self, origin: Origin) -> bool:
        return bool(self.tainted_by) and (str(origin) in self.tainted_by or EVERY_ORIGIN in self.tainted_by)

    def elevations_on(self, origin: Origin, now: float) -> list[Elevation]:
        return [elevation for elevation in self.elevations if elevation.covers(origin, now)]

    def charged(self, elevation_id: str | None, units: int = 1) -> "Task":
        """The task after one action, paid for by that elevation or else by its own budget."""
        if elevation_id is None:
            return self.but(spent=self.spent + units)
        elevations = [e.but(spent=e.spent + units) if e.id == elevation_id else e for e in self.elevations]
        return self.but(elevations=elevations)
