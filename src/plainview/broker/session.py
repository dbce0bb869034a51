"""The cookies that the proxy keeps for one run of a task. They are stored in the task, encrypted."""

import base64
import time
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Self

from pydantic import Field

from plainview.broker.cookies import Cookie
from plainview.errors import PlainviewError
from plainview.policy.task import Stored, Task
from plainview.system.encryption import decrypt, encrypt
from plainview.tasks import StoreError, Tasks

MAX_COOKIES = 500
KEY_NAME = "sessions"
_FORMAT = "1:"


class Session(Stored):
    """A stored format."""

    # Where a person has signed in. New cookies of these sites are kept from the agent too.
    sites: tuple[str, ...] = ()
    cookies: tuple[Cookie, ...] = ()
    # What origins have put in the place of the policy's cookie credentials, by `Key.id`.
    renewed: dict[str, str] = Field(default={}, repr=False)

    def with_cookies(self, new: Iterable[Cookie]) -> Self:
        """Raises PlainviewError if they are too many."""
        by_key, now = {cookie.key: cookie for cookie in (*self.cookies, *new)}, time.time()
        live = [cookie for cookie in by_key.values() if cookie.is_live(now)]
        if len(live) > MAX_COOKIES:
            raise PlainviewError(f"a task can keep no more than {MAX_COOKIES} cookies")
        return self.but(cookies=live)

    def signed_in(self, cookies: list[Cookie]) -> Self:
        """With these cookies in the place of all that it had for their sites."""
        sites = {cookie.site for cookie in cookies}
        others = [cookie for cookie in self.cookies if cookie.site not in sites]
        return self.but(sites=sorted({*self.sites, *sites}), cookies=others).with_cookies(cookies)


NO_SESSION = Session()


@lru_cache(maxsize=256)
def _decrypt(key: bytes, run: str, stored: str) -> Session:
    data = base64.b64decode(stored.removeprefix(_FORMAT))
    return Session.model_validate_json(decrypt(key, data, run))


def session_of(task: Task, key: bytes) -> Session:
    """Raises StoreError."""
    try:
        return _decrypt(key, task.run, task.session) if task.session else NO_SESSION
    except ValueError as error:
        raise StoreError(f"the session of task {task.id} can't be read; run `plainview login --forget`") from error


def change_session(tasks: Tasks, task: Task, change: Callable[[Session], Session]) -> Task:
    """One atomic step. It does nothing once this run of the task is over."""
    key = tasks.store.secret(KEY_NAME)

    def apply(current: Task) -> Task:
        if current.run != task.run or current.status == "ended":
            return current
        sealed = encrypt(key, change(session_of(current, key)).model_dump_json().encode(), task.run)
        return current.but(session=_FORMAT + base64.b64encode(sealed).decode())

    return tasks.change(task.id, apply)
