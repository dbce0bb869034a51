"""A developer's machine with no network, whose company proxy is a mock of the model APIs, registries and GitHub."""

import base64
import contextlib
import json
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

from plainview.system.tcp_relay import relaying
from support.site import Site
from support.tls import make_certificate

HOSTS = (
    *("api.anthropic.com", "api.openai.com", "chatgpt.com", "generativelanguage.googleapis.com"),
    *("registry.npmjs.org", "pypi.org", "files.pythonhosted.org", "github.com", "api.github.com"),
)
PASSWORD = "made-up-git-password"
# Where the machine's folder is mounted: /tmp would be hidden from the agent in any case.
ROOT = Path("/mnt")
LISTEN = """
import os, socket, sys
with socket.socket(fileno=int(sys.argv[1])) as outside, socket.create_server(("127.0.0.1", 3128)) as listener:
    socket.send_fds(outside, [b"."], [listener.fileno()])
os.execv(sys.executable, [sys.executable, "-m", "plainview", "run", *sys.argv[2:]])
"""


def reply(handler, body, media_type="application/json", status=200, headers=()):
    body = body if isinstance(body, bytes) else json.dumps(body).encode()
    handler.send_response(status)
    for name, value in {"Content-Type": media_type, "Content-Length": len(body), **dict(headers)}.items():
        handler.send_header(name, str(value))
    handler.end_headers()
    handler.wfile.write(body)


class Machine(contextlib.ExitStack):
    """`work` is a clone of acme/app. `web` serves the same paths for each of the hosts."""

    def __init__(self, folder):
        super().__init__()
        self.folder, self.home, self.work = folder, folder / "home", folder / "home/app"
        self.certificate, self._tls = make_certificate(folder, HOSTS)
        self.web = self.enter_context(Site())
        self.web.otherwise = self._serve
        self.write(".git-credentials", f"https://ann:{PASSWORD}@github.com\n")
        self.write(".gitconfig", "[user]\nname = Ann\nemail = ann@example.test\n[credential]\nhelper = store\n")
        self.write("app/README.md", "Kettles cost twelve.\n")
        self.sh("""git init -qb main && git add . && git commit -qm Start
            git remote add origin git@github.com:acme/app.git
            for name in app lib; do git clone -q --bare . ../../github/acme/$name.git; done""")

    def write(self, name, text):
        (self.home / name).parent.mkdir(parents=True, exist_ok=True)
        (self.home / name).write_text(text)
        (self.home / name).chmod(0o755 if text.startswith("#!") else 0o644)

    def sh(self, script):
        """As the owner, outside the sandbox."""
        options = {"cwd": self.work, "env": {"HOME": self.home, "PATH": os.defpath}, "text": True}
        return subprocess.check_output([*self._mounted("app"), "sh", "-ec", script], **options)

    def _mounted(self, cwd):
        mounts = ["--dev-bind", "/", "/", "--bind", self.folder, ROOT, "--chdir", ROOT / "home" / cwd]
        user = ["--unshare-user", "--uid", "1000", "--setenv", "HOME", ROOT / "home"]
        return [shutil.which("bwrap"), *mounts, *user, "--unshare-net", "--die-with-parent"]

    def run(self, *arguments, path=(), variables=(), cwd="app"):
        """`plainview run`, with none of this process's environment."""
        folders = [*path, Path(shutil.which("node") or "/bin/node").parent, os.defpath]
        environment = {"PATH": os.pathsep.join(map(str, folders)), **dict(variables)}
        options = ["--upstream-proxy", "127.0.0.1:3128", "--upstream-ca", self.certificate]
        ours, theirs = socket.socketpair()
        command = [*self._mounted(cwd), sys.executable, "-c", LISTEN, str(theirs.fileno()), *options, *arguments]
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        with ours, subprocess.Popen(command, env=environment, pass_fds=[theirs.fileno()], **pipes) as process:
            theirs.close()
            self.callback(process.kill)
            with relaying(socket.socket(fileno=socket.recv_fds(ours, 1, 1)[1][0]), ("127.0.0.1", self.web.port)):
                try:
                    output = process.communicate(timeout=150)
                except subprocess.TimeoutExpired:
                    process.kill()
                    output = process.communicate()
        return subprocess.CompletedProcess(arguments, process.returncode, *output)

    def _serve(self, handler):
        if handler.command == "CONNECT":
            handler.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            with self._tls.wrap_socket(handler.connection, server_side=True) as tunnel:
                type(handler)(tunnel, handler.client_address, handler.server)
            handler.close_connection = True
        elif handler.path.startswith("/acme/"):
            self._serve_git(handler)
        else:
            reply(handler, {}, status=404)

    def _serve_git(self, handler):
        signed_in = handler.headers["Authorization"] == "Basic " + base64.b64encode(f"ann:{PASSWORD}".encode()).decode()
        if "receive-pack" in handler.path and not signed_in:
            return reply(handler, {}, status=401, headers={"WWW-Authenticate": "Basic"})
        path, _, query = handler.path.partition("?")
        variables = {
            "GIT_PROJECT_ROOT": self.folder / "github",
            "GIT_HTTP_EXPORT_ALL": "1",
            "REMOTE_USER": "ann",
            "REQUEST_METHOD": handler.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": handler.headers.get("Content-Type", ""),
        }
        answer = subprocess.check_output([shutil.which("git"), "http-backend"], input=handler.body, env=variables)
        head, _, body = answer.partition(b"\r\n\r\n")
        return reply(handler, body, headers=(line.split(": ", 1) for line in head.decode().splitlines()))
