"""The policy's answer. The log, the block page and the tests all read this one value."""

from dataclasses import dataclass
from typing import Literal

from plainview.content.wording import A_FAULT, NO_WAY_AROUND, OWNERS_LIMIT
from plainview.policy.urls.patterns import Reach

# The codes with which a request is refused for being an action.
REFUSED_AS_ACTIONS = ("read-only", "low-trust", "not-approved")
_FAULTS = ("audit-failed", "incomplete", "internal-error", "overloaded", "store-unavailable", "timed-out", "too-slow")


@dataclass(frozen=True, slots=True)
class Decision:
    """`reason` and `remedy` reach the agent, so they never quote a page or a secret."""

    verdict: Literal["allow", "block", "hold"]
    code: str = ""
    reason: str = ""
    # What the owner can do, and the exact policy line that would do it.
    remedy: str = ""
    policy_line: str = ""
    rule: str = ""
    # How the origin was named, which limits the addresses that it may resolve to.
    reach: Reach = "public"
    # Refusals that nobody needs to hear of, such as beacons.
    quiet: bool = False
    # What is sensitive about an action.
    kinds: frozenset[str] = frozenset()
    # An allowed action costs one unit: of this elevation's budget, or else of the task's.
    spends: bool = False
    elevation_id: str | None = None
    # What the agent can do in its place, if anything.
    advice: str = ""
    # Of a hold: the keys of the values that came from a page with less trust than their destination.
    traced: frozenset[str] = frozenset()

    @property
    def allowed(self) -> bool:
        return self.verdict == "allow"

    @property
    def for_the_agent(self) -> str:
        """What the agent should do about a refusal."""
        return self.advice or (A_FAULT if self.code in _FAULTS else f"{OWNERS_LIMIT} {NO_WAY_AROUND}")


def refusal(code: str, reason: str, remedy: str = "", policy_line: str = "", rule: str = "") -> Decision:
    return Decision("block", code, reason, remedy, policy_line, rule)
