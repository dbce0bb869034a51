"""The admin API: a task's owner, over HTTP."""

import hmac
import secrets
from http import HTTPStatus
from typing import Any

import structlog
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from plainview.errors import PlainviewError
from plainview.gateway.logins import Login
from plainview.gateway.policies import own_policy
from plainview.gateway.web import Call, Reply, error_reply, json_reply
from plainview.policy import Task
from plainview.proxy.runtime import Runtime
from plainview.tasks import StoreError
from plainview.tasks.held import held_facts
from plainview.tasks.owner import ELEVATION_BUDGET, Owner, new_elevation
from plainview.tasks.registry import TaskRunningError, is_task_id, task_id_or_default
from plainview.tasks.summary import task_facts

MIN_PASSWORD_CHARACTERS = 16
MAX_POLICY_CHARACTERS = 64 << 10
_YEAR_SECONDS = 366 * 86400
_NO_ROUTE = error_reply(HTTPStatus.NOT_FOUND, "there is no such method and path")

log = structlog.get_logger()


class _Body(BaseModel):
    model_config = ConfigDict(extra="forbid")


class _NewTask(_Body):
    id: str = Field(default_factory=lambda: secrets.token_hex(8), pattern=r"\S")
    password: str = Field(default_factory=lambda: secrets.token_urlsafe(24), min_length=MIN_PASSWORD_CHARACTERS)
    mode: str | None = None
    budget: int | None = None
    allow: list[str] = []
    policy: str = Field(default="", max_length=MAX_POLICY_CHARACTERS)


class _NewElevation(_Body):
    origins: list[str] = Field(min_length=1)
    seconds: float = Field(default=600, gt=0, le=_YEAR_SECONDS)
    budget: int = ELEVATION_BUDGET
    methods: list[str] = []
    paths: list[str] = []
    kinds: list[str] = []


class Admin:
    def __init__(self, runtime: Runtime, token: str) -> None:
        self._runtime, self._token = runtime, token.encode()
        self._owner = Owner(runtime.store, runtime.audit)

    def __call__(self, call: Call) -> Reply:
        scheme, _, token = call.authorization.partition(" ")
        if scheme.lower() != "bearer" or not hmac.compare_digest(token.strip().encode(), self._token):
            log.warning("admin call refused", reason="wrong token", client=call.peer)
            return error_reply(HTTPStatus.UNAUTHORIZED, "send PLAINVIEW_ADMIN_TOKEN as a bearer token")
        try:
            return self._route(call) if call.path[0] == "v1" else _NO_ROUTE
        except ValidationError as error:
            fault = error.errors()[0]
            return error_reply(HTTPStatus.BAD_REQUEST, f"{'.'.join(map(str, fault['loc'])) or 'body'}: {fault['msg']}")
        except (StoreError, OSError) as error:
            return error_reply(HTTPStatus.SERVICE_UNAVAILABLE, str(error))
        except TaskRunningError as error:
            return error_reply(HTTPStatus.CONFLICT, str(error))
        except PlainviewError as error:
            return error_reply(HTTPStatus.BAD_REQUEST, str(error))

    def _route(self, call: Call) -> Reply:
        owner, body = self._owner, call.body.removeprefix(b"\xef\xbb\xbf") or b"{}"
        match (call.method, *call.path[1:]):
            case ("POST", "tasks"):
                return self._create(_NewTask.model_validate_json(body))
            case ("GET", "tasks"):
                return json_reply([self._facts(task) for task in owner.tasks.all()])
            case (method, "tasks", task_id, *rest):
                if task := is_task_id(task_id) and owner.tasks.find(task_id):
                    changed = self._act(task, (method, *rest), body)
                    return json_reply(self._facts(changed)) if changed else _NO_ROUTE
                return error_reply(HTTPStatus.NOT_FOUND, "there is no such task")
            case ("GET", "approvals"):
                return json_reply([held_facts(held) for held in owner.approvals.pending()])
            case ("POST", "approvals", approval_id, "approve" | "deny" as answer):
                if all(held.id != approval_id for held in owner.approvals.pending()):
                    return error_reply(HTTPStatus.NOT_FOUND, "no such request is waiting")
                return json_reply(held_facts(owner.answer(approval_id, "denied" if answer == "deny" else "approved")))
        return _NO_ROUTE

    def _act(self, task: Task, action: tuple[str, ...], body: bytes) -> Task | None:
        owner = self._owner
        if action == ("GET",):
            return task
        if action == ("POST", "elevations"):
            elevation = new_elevation(**_NewElevation.model_validate_json(body).model_dump())
            known = self._runtime.policy_of(task).actions.kinds
            if unknown := [kind for kind in elevation.kinds if kind not in known]:
                raise PlainviewError(f"kinds: {unknown[0]} is not one of {', '.join(known)}")
            return owner.elevate(elevation, task.id)
        change = {
            ("DELETE",): owner.end,
            ("DELETE", "elevations"): owner.revoke,
            ("POST", "pause"): owner.pause,
            ("POST", "resume"): owner.resume,
            ("POST", "clear"): owner.clear,
        }.get(action)
        return change(task.id) if change else None

    def _create(self, wanted: _NewTask) -> Reply:
        runtime, login = self._runtime, Login(task_id_or_default(wanted.id), wanted.password)
        policy = own_policy(wanted.policy, runtime.policy) if wanted.policy else runtime.policy
        grants = {"login": login.digest(runtime.store), "policy": wanted.policy}
        shown = {"policy_mode": policy.mode, "policy_budget": policy.actions.budget}
        task = self._owner.start(login.task_id, wanted.mode, wanted.budget, wanted.allow, grants | shown)
        return json_reply(self._facts(task) | {"username": task.id, "password": login.password}, HTTPStatus.CREATED)

    def _facts(self, task: Task) -> dict[str, Any]:
        """The gateway's policy may have been reloaded since the task was created."""
        policy = self._runtime.policy_of(task)
        return task_facts(task.but(policy_mode=policy.mode, policy_budget=policy.actions.budget))
