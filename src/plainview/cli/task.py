"""`plainview task`."""

from typing import TYPE_CHECKING, Annotated

import typer

from plainview.cli.options import Allow, AsJson, StateDir, StoreUrl, owner_of
from plainview.system.state_dir import DEFAULT_STATE_DIR

if TYPE_CHECKING:
    from plainview.policy import Task

TaskId = Annotated[
    str | None,
    typer.Argument(metavar="[ID]", help="The task. By default TASK_ID, else the only one running, else 'default'."),
]


def register(app: typer.Typer) -> None:
    task = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Start, inspect and stop an agent's tasks.")
    for command in (new, status, clear, pause, resume, end, stop_all, resume_all):
        task.command()(command)
    task.command("list")(list_tasks)
    app.add_typer(task, name="task")


def new(
    task_id: TaskId = None,
    mode: Annotated[str | None, typer.Option(envvar="AGENT_MODE", help="The mode: read-only or action.")] = None,
    budget: Annotated[
        int | None, typer.Option(envvar="MAX_ACTIONS", min=0, metavar="N", help="How many actions it may take.")
    ] = None,
    allow: Allow = None,
    state_dir: StateDir = DEFAULT_STATE_DIR,
    store: StoreUrl = None,
    as_json: AsJson = False,
) -> None:
    """Start a task with a full budget and no history. An earlier task of that name ends."""
    with owner_of(state_dir, store) as owner:
        task = owner.start(task_id, mode, budget, allow or ())
    show_task(task, as_json)
    if task.policy_mode is None and task_id not in (None, "default") and not as_json:
        print(f"A proxy serves this task when it is started with TASK_ID={task.id}.")


def status(
    task_id: TaskId = None, state_dir: StateDir = DEFAULT_STATE_DIR, store: StoreUrl = None, as_json: AsJson = False
) -> None:
    """Show a task's grants, budget and taint. `plainview audit show --task ID` has its history."""
    with owner_of(state_dir, store) as owner:
        show_task(owner.task(task_id), as_json)


def list_tasks(state_dir: StateDir = DEFAULT_STATE_DIR, store: StoreUrl = None, as_json: AsJson = False) -> None:
    """Show every task."""
    with owner_of(state_dir, store) as owner:
        for task in owner.tasks.all():
            show_task(task, as_json)


def clear(task_id: TaskId = None, state_dir: StateDir = DEFAULT_STATE_DIR, store: StoreUrl = None) -> None:
    """Lift a task's taint, once you have reviewed what it read."""
    with owner_of(state_dir, store) as owner:
        show_task(owner.clear(task_id))


def pause(task_id: TaskId = None, state_dir: StateDir = DEFAULT_STATE_DIR, store: StoreUrl = None) -> None:
    """Refuse all of a task's requests until it is resumed."""
    with owner_of(state_dir, store) as owner:
        show_task(owner.pause(task_id))


def resume(task_id: TaskId = None, state_dir: StateDir = DEFAULT_STATE_DIR, store: StoreUrl = None) -> None:
    """Let a paused task go on."""
    with owner_of(state_dir, store) as owner:
        show_task(owner.resume(task_id))


def stop_all(state_dir: StateDir = DEFAULT_STATE_DIR, store: StoreUrl = None) -> None:
    """Pause every task, and those that start later, until `resume-all`."""
    with owner_of(state_dir, store) as owner:
        owner.stop_all()
        where, known = "this store" if owner.store.remote else owner.audit.state_dir, len(owner.tasks.all())
    scope = f"Everything is stopped in {where}." if known else f"{where} knows of no task. Any that uses it is stopped."
    print(f"{scope} To go on: plainview task resume-all")


def resume_all(state_dir: StateDir = DEFAULT_STATE_DIR, store: StoreUrl = None) -> None:
    """Undo `stop-all`. Tasks that were paused one by one stay paused."""
    with owner_of(state_dir, store) as owner:
        owner.resume_all()
    print("Tasks may run again.")


def end(task_id: TaskId = None, state_dir: StateDir = DEFAULT_STATE_DIR, store: StoreUrl = None) -> None:
    """End a task. Its grants go, and its requests are refused."""
    with owner_of(state_dir, store) as owner:
        show_task(owner.end(task_id))


def show_task(task: "Task", as_json: bool = False) -> None:
    import json

    from plainview.tasks.summary import task_facts, task_lines

    print(json.dumps(task_facts(task)) if as_json else "\n".join(task_lines(task)))
