"""Starts the proxy, and an agent that can reach nothing else."""

import contextlib
import sys
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

import plainview
from plainview.confine.environment import agents_environment
from plainview.confine.git.access import write_config
from plainview.confine.git.config import settings_in
from plainview.confine.git.mounts import outside_git_dirs, read_only_parts
from plainview.confine.git.sweep import sweeping
from plainview.confine.home import own_home, owners_homes, places_of, settings_of, write_sign_in, write_skeleton
from plainview.confine.known import known
from plainview.confine.paths import leads_through
from plainview.confine.plan import Plan
from plainview.confine.sandbox import run_confined
from plainview.confine.toolchains import toolchains
from plainview.confine.view import TEMPORARY, View
from plainview.policy import Policy
from plainview.process.inherited import secret_files, without_secrets, write_ca_bundle
from plainview.process.proxy_process import ProxyProcess
from plainview.system.state_dir import DEFAULT_STATE_DIR, prepare_state_dir


def run_agent(
    bubblewrap: str, plan: Plan, proxy: ProxyProcess, policy: Policy, path: str, tell: Callable[[str], None]
) -> int:
    """The command's exit status. Raises PlainviewError, with nothing run, if it can't be confined."""
    inherited = without_secrets(policy) | {"PATH": path}
    with contextlib.ExitStack() as stack:
        stack.enter_context(proxy)
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="plainview-run-")))
        home = own_home(prepare_state_dir(proxy.state_dir), Path.cwd())
        view, links = _view(plan, inherited, home, folder, [proxy.state_dir, DEFAULT_STATE_DIR, *secret_files(policy)])
        view.arguments()  # A folder that is refused must not be searched first.
        parts = stack.enter_context(read_only_parts(view.writable))
        stack.enter_context(sweeping(view.writable, home, tell))
        copies = _unless_writable(settings_of(plan.agent, plan.agent.copied), plan)
        copies |= write_sign_in(folder, plan.agent, inherited)
        copies[Path(".gitconfig")] = write_config(folder, settings_in(Path.cwd()))
        skeleton = write_skeleton(folder / "home", links, copies)
        environment = agents_environment(inherited, plan.agent, policy, write_ca_bundle(folder, proxy.ca))
        view = replace(view, protected=[*view.protected, *parts])
        return run_confined(bubblewrap, plan.command, view, skeleton, environment, proxy.port)


def _view(
    plan: Plan, variables: Mapping[str, str], home: Path, own: Path, hidden: list[Path]
) -> tuple[View, dict[Path, Path]]:
    """Also the links in the agent's home, through which `~` leads to what the owner shares."""
    homes, writable = owners_homes(), [*plan.folders, *outside_git_dirs(plan.folders)]
    tools = toolchains(plan.command[0], variables, [*homes, *TEMPORARY], writable)
    settings = _unless_writable(settings_of(plan.agent, plan.agent.shared), plan)
    # The proxy starts workers from this code as it goes, outside the sandbox.
    code = [Path(plainview.__file__).parent, Path(sys.prefix), Path(sys.base_prefix), Path(sys.executable)]
    view = View(
        writable=writable,
        protected=[*code, own, *plan.obeyed, *tools, *settings.values()],
        hidden=[*hidden, *plan.written],
        imported=[Path(entry) for entry in sys.path],
        shared=plan.shared,
        emptied=homes,
        home=home,
        named=plan.writable,
    )
    at_home = {Path.home() / name for name in known().toolchains}.intersection(tools)
    return view, settings | dict(places_of([*at_home, *plan.shared, *plan.writable, Path.cwd()]))


def _unless_writable(files: dict[Path, Path], plan: Plan) -> dict[Path, Path]:
    """An earlier agent could have made such a file a link to any other."""
    return {place: file for place, file in files.items() if not leads_through(file, plan.folders)}
