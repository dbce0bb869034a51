"""Creates the task that the environment describes, so that the browser's container never holds the admin token.

usage: create_task.py ADMIN_URL
"""

import json
import os
import sys
import urllib.error
import urllib.request
from http import HTTPStatus
from typing import Any


def main(admin_url: str) -> None:
    task_id = os.environ["TASK_ID"].strip()
    given = {"mode": os.environ.get("AGENT_MODE", ""), "budget": os.environ.get("MAX_ACTIONS", "")}
    grants = {name: value.strip().lower().replace("_", "-") for name, value in given.items() if value.strip()}
    try:
        call(f"{admin_url}/v1/tasks", {"id": task_id, "password": os.environ["TASK_PASSWORD"], **grants})
    except urllib.error.HTTPError as error:
        if error.code != HTTPStatus.CONFLICT:
            sys.exit(f"the gateway refused the task: {error.read().decode()}")
        running = call(f"{admin_url}/v1/tasks/{task_id}")
        for name, value in grants.items():
            if str(running[name]) != value:
                sys.exit(f"{task_id} is running with the {name} {running[name]}; end it, or choose another TASK_ID")
        print("the task is already running, and keeps its spending and taint")


def call(url: str, body: dict[str, str] | None = None) -> Any:
    headers = {"Authorization": f"Bearer {os.environ['PLAINVIEW_ADMIN_TOKEN']}", "Content-Type": "application/json"}
    request = urllib.request.Request(url, json.dumps(body).encode() if body else None, headers)
    # Docker can put the host's proxy into a container's environment, and the token must not go there.
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=30) as response:
        return json.load(response)


if __name__ == "__main__":
    main(*sys.argv[1:])
