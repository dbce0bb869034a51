"""The admin API: a task's owner, over HTTP."""

import hmac
import secrets
import time
from http import HTTPStatus
from typing import Any, Literal

import structlog
from pydantic import BaseModel, ConfigDict, Field, ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response

from plainview.errors import PlainviewError
from plainview.gateway.expiry import ended_if_due
from plainview.gateway.logins import Login
from plainview.policy import Task
from plainview.policy.config.digest import policy_facts, sha256_of
from plainview.policy.config.task_policy import checked_own_policy
from plainview.proxy.runtime import Runtime
from plainview.system.http_server import JsonResponse
from plainview.tasks import StoreError
from plainview.tasks.held import held_facts
from plainview.tasks.owner import ELEVATION_BUDGET, Owner, new_elevation
from plainview.tasks.registry import TaskRunningError, is_task_id, task_id_or_default
from plainview.tasks.summary import task_facts

MAX_BODY_BYTES = 256 << 10
MIN_PASSWORD_CHARACTERS = 16
MAX_POLICY_CHARACTERS = 64 << 10
_YEAR_SECONDS = 366 * 86400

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
    seconds: float | None = Field(default=None, gt=0, le=_YEAR_SECONDS)


class _NewElevation(_Body):
    origins: list[str] = Field(min_length=1)
    seconds: float = Field(default=600, gt=0, le=_YEAR_SECONDS)
    budget: int = ELEVATION_BUDGET
    methods: list[str] = []
    paths: list[str] = []
    kinds: list[str] = []


class _Answer(_Body):
    # Each replica has its own policy file, so no answer here is for always.
    lasts: Literal["once", "task"] = Field(default="once", alias="for")
    by: str = Field(default="", max_length=200)


def _error(status: HTTPStatus, reason: str) -> Response:
    return JsonResponse({"error": reason}, status)


def _no_route() -> Response:
    return _error(HTTPStatus.NOT_FOUND, "there is no such method and path")


class Admin:
    def __init__(self, runtime: Runtime, token: str) -> None:
        self._runtime, self._token = runtime, token.encode()
        self._owner = Owner(runtime.store, runtime.audit, "admin API", "the holder of the admin token")

    async def answer(self, request: Request) -> Response:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not hmac.compare_digest(token.strip().encode(), self._token):
            log.warning("admin call refused", reason="wrong token", client=request.client and request.client.host)
            reason = "send PLAINVIEW_ADMIN_TOKEN as a bearer token"
            return JsonResponse({"error": reason}, HTTPStatus.UNAUTHORIZED, {"WWW-Authenticate": "Bearer"})
        body = b""
        async for chunk in request.stream():
            if len(body := body + chunk) > MAX_BODY_BYTES:
                return _error(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"a body may have {MAX_BODY_BYTES >> 10} KiB")
        version, *path = request.scope["path"].strip("/").split("/")
        try:
            return await run_in_threadpool(self._route, request.method, path, body) if version == "v1" else _no_route()
        except ValidationError as error:
            fault = error.errors()[0]
            return _error(HTTPStatus.BAD_REQUEST, f"{'.'.join(map(str, fault['loc'])) or 'body'}: {fault['msg']}")
        except (StoreError, OSError) as error:
            return _error(HTTPStatus.SERVICE_UNAVAILABLE, str(error))
        except TaskRunningError as error:
            return _error(HTTPStatus.CONFLICT, str(error))
        except PlainviewError as error:
            return _error(HTTPStatus.BAD_REQUEST, str(error))
        except Exception as error:
            log.error("internal error", reason=repr(error), exc_info=error)
            return _error(HTTPStatus.INTERNAL_SERVER_ERROR, "plainview failed; see its log")

    def _route(self, method: str, path: list[str], body: bytes) -> Response:
        owner, body = self._owner, body.removeprefix(b"\xef\xbb\xbf") or b"{}"
        match (method, *path):
            case ("POST", "tasks"):
                return self._create(_NewTask.model_validate_json(body))
            case ("GET", "tasks"):
                return JsonResponse([self._facts(ended_if_due(owner, task)) for task in owner.tasks.all()])
            case (_, "tasks", task_id, *rest):
                if task := is_task_id(task_id) and owner.tasks.find(task_id):
                    changed = self._act(ended_if_due(owner, task), (method, *rest), body)
                    return JsonResponse(self._facts(changed)) if changed else _no_route()
                return _error(HTTPStatus.NOT_FOUND, "there is no such task")
            case ("GET", "approvals"):
                return JsonResponse([held_facts(held) for held in owner.approvals.pending()])
            case ("POST", "approvals", approval_id, "approve" | "deny" as answer):
                if all(held.id != approval_id for held in owner.approvals.pending()):
                    return _error(HTTPStatus.NOT_FOUND, "no such request is waiting")
                given = _Answer.model_validate_json(body)
                owner = owner.via("admin API", given.by) if given.by else owner
                held = owner.answer(approval_id, "denied" if answer == "deny" else "approved", given.lasts)
                return JsonResponse(held_facts(held))
        return _no_route()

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

    def _create(self, wanted: _NewTask) -> Response:
        runtime, login = self._runtime, Login(task_id_or_default(wanted.id), wanted.password)
        policy = checked_own_policy(wanted.policy, runtime.policy) if wanted.policy else runtime.policy
        grants = {"login": login.digest(runtime.store), "policy": wanted.policy}
        expiry = {"expires": time.time() + wanted.seconds} if wanted.seconds else {}
        if earlier := self._owner.tasks.find(login.task_id):
            ended_if_due(self._owner, earlier)
        logged = expiry | (policy_facts(policy) if wanted.policy else {"policy_sha256": sha256_of(policy)})
        shown = {"policy_mode": policy.mode, "policy_budget": policy.actions.budget}
        task = self._owner.start(
            login.task_id, wanted.mode, wanted.budget, wanted.allow, grants | shown | expiry, logged
        )
        return JsonResponse(self._facts(task) | {"username": task.id, "password": login.password}, HTTPStatus.CREATED)

    def _facts(self, task: Task) -> dict[str, Any]:
        """The gateway's policy may have been reloaded since the task was created."""
        policy = self._runtime.policy_of(task)
        return task_facts(task.but(policy_mode=policy.mode, policy_budget=policy.actions.budget))
