"""The policy's answer. The log, the block page and the tests all read this one value."""

from dataclasses import dataclass
from typing import Literal

from plainview.policy.patterns import Reach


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

    @property
    def allowed(self) -> bool:
        return self.verdict == "allow"


def refusal(code: str, reason: str, remedy: str = "", policy_line: str = "", rule: str = "") -> Decision:
    return Decision("block", code, reason, remedy, policy_line, rule)
