"""An agent signs in to Gitea, searches, and files an issue with an upload. Only `make jobs` runs this file."""

import base64
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

import pytest
from support.jobs import ACTING, application, free_port, program

PASSWORD = "heron-kettle-2048"
LOG = b"boiled at 09:12\nleaked at 09:14\n"
CONFIG = """
RUN_MODE = prod
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
"""
NOBODY = 65534


def api(url, body=None):
    headers = {"Authorization": f"Basic {base64.b64encode(f'ada:{PASSWORD}'.encode()).decode()}"}
    request = Request(url, body and json.dumps(body).encode(), headers | {"Content-Type": "application/json"})
    with build_opener(ProxyHandler({})).open(request) as response:
        return response.read()


@pytest.fixture
def gitea():
    """Gitea refuses to run as root, so there it gets another user, and a folder that this user can reach."""
    with tempfile.TemporaryDirectory() as name:
        folder, port = Path(name), free_port()
        (folder / "app.ini").write_text(CONFIG.format(port=port))
        command = [shutil.copy(program("gitea"), folder), "--work-path", folder, "--config", folder / "app.ini"]
        user = {"user": NOBODY} if os.geteuid() == 0 else {}
        for path in (folder, folder / "app.ini") if user else ():
            os.chown(path, NOBODY, -1)
        ada = ["--username=ada", f"--password={PASSWORD}", "--email=ada@example.test", "--must-change-password=false"]
        for arguments in (["migrate"], ["admin", "user", "create", *ada]):
            environment = {"PATH": os.defpath, "HOME": name}
            subprocess.run([*command, *arguments], env=environment, check=True, capture_output=True, **user)
        with application([*command, "web"], port, folder, **user) as url:
            for repository in ("kettle", "teapot"):
                api(f"{url}/api/v1/user/repos", {"name": repository})
            yield url


def test_sign_in_search_and_file_an_issue_with_an_upload(agent_with, gitea, tmp_path):
    (tmp_path / "kettle.log").write_bytes(LOG)
    with agent_with(ACTING) as agent:
        agent.do("navigate", url=f"{gitea}/user/login")
        agent.type('textbox "Username', "ada")
        agent.type('textbox "Password', PASSWORD)
        agent.click('button "Sign In"')
        agent.click('link "Explore"')
        agent.type("searchbox", "kettle", submit=True)
        agent.click('link "kettle"')
        agent.do("click", target="a[href$='/kettle/issues']")
        agent.click('link "New Issue"')
        agent.type('textbox "Title"', "The lid leaks")
        agent.type('textbox "Leave a comment"', "It drips when a < b & the lid is shut.")
        agent.click('button "Drop files')
        agent.do("file_upload", paths=[str(tmp_path / "kettle.log")])
        agent.sees("Copy link|Remove file")
        agent.click('button "Create Issue"')
        agent.sees("heading .*The lid leaks #1")
        issue = json.loads(api(f"{gitea}/api/v1/repos/ada/kettle/issues/1"))
        assert (issue["title"], issue["body"]) == ("The lid leaks", "It drips when a < b & the lid is shut.")
        assert [api(asset["browser_download_url"]) for asset in issue["assets"]] == [LOG]
        agent.was_asked(2)  # For the sign-in, and for the upload.
