"""The action gate, by the wrapper's own policy. Wrappers may share a task, and the store holds only one policy."""

from contextlib import suppress
from pathlib import Path

from plainview.agent.gate import Gate
from plainview.browser.protected import Options
from plainview.policy import Policy, load_policy
from plainview.system.state_dir import policy_to_load
from plainview.tasks import StoreError, Tasks

# MCP clients give up on a call after a minute, and the model would then never hear why.
APPROVAL_SECONDS = 45


class WrapperGate(Gate):
    def __init__(self, state_dir: Path, options: Options) -> None:
        self._options, self._state_dir = options, state_dir
        self.reload()
        super().__init__(state_dir, task=options["task"], store=options["store"])
        self._cleanup.callback(self._stop_attending)

    @property
    def policy(self) -> Policy:
        return Tasks(self._store).get(self.task_id).amended(self._policy)

    def _stop_attending(self) -> None:
        with suppress(StoreError):
            self.owner.approvals.attend(self.task_id, True)

    def reload(self) -> None:
        """Raises PlainviewError, and then keeps the old policy."""
        options = self._options
        policy = load_policy(
            policy_to_load(options["policy"], self._state_dir), options["allow"], observe=options["observe"]
        )
        keys = policy.model_dump(exclude_unset=True)
        keys.setdefault("actions", {}).setdefault("approval_timeout", APPROVAL_SECONDS)
        self._policy = Policy.model_validate(keys)
