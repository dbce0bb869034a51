"""The Django admin of a small library, as a process of its own on loopback."""

import contextlib
import json
import sqlite3
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from email.message import Message
from pathlib import Path

from support.site import Received

USERNAME, PASSWORD = "librarian", "reed-and-rushes-41"


@dataclass
class Admin:
    url: str
    folder: Path

    @property
    def received(self):
        requests = []
        for method, target, fields, body in map(json.loads, (self.folder / "requests.jsonl").read_text().splitlines()):
            headers = Message()
            for name, value in fields.items():
                headers[name] = value
            requests.append(Received(method, target, headers, bytes.fromhex(body)))
        return requests

    def query(self, sql):
        """Rows of the database. The tables are library_book, library_author and library_copy."""
        with contextlib.closing(sqlite3.connect(self.folder / "library.db")) as database:
            return database.execute(sql).fetchall()


@contextlib.contextmanager
def running_admin():
    """A new database with two books, served at `url`/admin/."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "apps.library.serve", folder, USERNAME, PASSWORD]
        tests = Path(__file__).parent.parent
        with subprocess.Popen(command, cwd=tests, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
            yield Admin(f"http://127.0.0.1:{int(process.stdout.readline())}", Path(folder))


def log_in(page, password=PASSWORD):
    """Fill in and send the login form that the page shows."""
    page.get_by_label("Username").fill(USERNAME)
    page.locator("#id_password").fill(password)
    page.get_by_role("button", name="Log in").click()
