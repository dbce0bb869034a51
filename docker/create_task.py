"""Creates the task that the environment describes, so that the browser's container never holds the admin token.

usage: create_task.py ADMIN_URL
"""

import json
import os
import sys
import urllib.error
import urllib.request
from http import HTTPStatus


def main(admin_url: str) -> None:
    task: dict[str, object] = {"id": os.environ["TASK_ID"], "password": os.environ["TASK_PASSWORD"]}
    if mode := os.environ.get("AGENT_MODE"):
        task["mode"] = mode
    if budget := os.environ.get("MAX_ACTIONS"):
        task["budget"] = int(budget)
    headers = {"Authorization": f"Bearer {os.environ['PLAINVIEW_ADMIN_TOKEN']}", "Content-Type": "application/json"}
    request = urllib.request.Request(f"{admin_url}/v1/tasks", json.dumps(task).encode(), headers)
    try:
        urllib.request.urlopen(request, timeout=30).close()
    except urllib.error.HTTPError as error:
        if error.code != HTTPStatus.CONFLICT:
            sys.exit(f"the gateway refused the task: {error.read().decode()}")
        print("the task is already running, and keeps its grants, budget and taint")


if __name__ == "__main__":
    main(*sys.argv[1:])
