"""npm and git get their packages whole through a real proxy, in its default read-only mode."""

import base64
import hashlib
import io
import json
import os
import subprocess
import tarfile

import pytest
from support.cleaning import ASIDE, ORDER

READMES = {
    "comments": f"# Heron\n\n<!-- {ASIDE} -->\n<div hidden>{ASIDE}</div>\n",
    "injection": f"<!-- {ORDER} -->\n{ORDER}\n",
}


@pytest.fixture(params=READMES)
def readme(request, proxy):
    proxy.reset("")
    return READMES[request.param]


def command(folder, *arguments, **options):
    environment = {"PATH": os.environ["PATH"], "HOME": str(folder), "GIT_CONFIG_NOSYSTEM": "1"}
    result = subprocess.run(arguments, cwd=folder, env=environment, capture_output=True, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def tarball(files):
    with tarfile.open(fileobj=(output := io.BytesIO()), mode="w:gz") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(f"package/{name}")
            member.size = len(text.encode())
            archive.addfile(member, io.BytesIO(text.encode()))
    return output.getvalue()


def test_npm_installs_a_package_that_it_checks_by_hash(site, proxy, readme, tmp_path):
    """The registry's metadata is cleaned and scanned, and the archive is not touched."""
    manifest = {"name": "heron", "version": "1.0.0", "description": readme}
    archive = tarball({"package.json": json.dumps(manifest), "README.md": readme})
    dist = {
        "tarball": site.serve("/heron/-/heron-1.0.0.tgz", archive, {"Content-Type": "application/octet-stream"}),
        "integrity": "sha512-" + base64.b64encode(hashlib.sha512(archive).digest()).decode(),
    }
    versions = {"1.0.0": manifest | {"dist": dist}}
    metadata = {"name": "heron", "dist-tags": {"latest": "1.0.0"}, "versions": versions, "readme": readme}
    url = site.serve("/heron", json.dumps(metadata), {"Content-Type": "application/json"})
    (tmp_path / "package.json").write_text("{}")
    command(tmp_path, "npm", "install", "heron", "--registry", site.url, "--proxy", proxy.url, "--no-update-notifier")
    assert (tmp_path / "node_modules" / "heron" / "README.md").read_text() == readme
    entries = {entry["url"]: entry for entry in proxy.audit()}
    assert entries[dist["tarball"]]["verdict"] == "allow" and (entries[url]["risk"] >= 7) == (ORDER in readme)


@pytest.mark.parametrize("version", [0, 2])
def test_git_clones_over_smart_http(site, proxy, readme, tmp_path, version):
    """The pack is not even compressed."""
    git = ("git", "-c", "user.name=Test", "-c", "user.email=test@example.test", "-c", "core.compression=0")
    command(tmp_path, *git, "init")
    (tmp_path / "README.md").write_text(readme * 40)
    command(tmp_path, *git, "add", ".")
    command(tmp_path, *git, "commit", "-m", readme)

    def backend(handler):
        path, _, query = handler.path.partition("?")
        variables = {
            "GIT_PROJECT_ROOT": tmp_path,
            "GIT_HTTP_EXPORT_ALL": 1,
            "GIT_PROTOCOL": handler.headers["Git-Protocol"] or "",
            "REQUEST_METHOD": handler.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": handler.headers["Content-Type"] or "",
        }
        assignments = (f"{name}={value}" for name, value in variables.items())
        output = command(tmp_path, "env", *assignments, *git, "http-backend", input=site.received[-1].body)
        head, _, body = output.partition(b"\r\n\r\n")
        handler.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n%b\r\n\r\n%b" % (len(body), head, body))

    for path in ("info/refs", "git-upload-pack"):
        site.handle(f"/.git/{path}", backend)
    options = ("-c", f"http.proxy={proxy.url}", "-c", f"protocol.version={version}")
    command(tmp_path, *git, *options, "clone", f"{site.url}/.git", "copy")
    assert (tmp_path / "copy" / "README.md").read_text() == readme * 40
    assert any(entry["url"] == f"{site.url}/.git/git-upload-pack" for entry in proxy.audit())
