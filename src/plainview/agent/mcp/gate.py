"""The action gate, by the wrapper's own policy. Wrappers may share a task, and the store holds only one policy."""

from pathlib import Path

from plainview.agent.gate import Gate
from plainview.browser.protected import Options
from plainview.policy import Policy, load_policy

# MCP clients give up on a call after a minute, and the model would then never hear why.
APPROVAL_SECONDS = 45


class WrapperGate(Gate):
    def __init__(self, state_dir: Path, options: Options) -> None:
        self._options = options
        self.reload()
        super().__init__(state_dir, store=options["store"])

    @property
    def policy(self) -> Policy:
        return self._policy

    def reload(self) -> None:
        """Raises PlainviewError, and then keeps the old policy."""
        file, options = self._options["policy"], self._options
        policy = load_policy(Path(file) if file else None, options["allow"], observe=options["observe"])
        keys = policy.model_dump(exclude_unset=True)
        keys.setdefault("actions", {}).setdefault("approval_timeout", APPROVAL_SECONDS)
        self._policy = Policy.model_validate(keys)
