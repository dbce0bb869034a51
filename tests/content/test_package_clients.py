"""pip, npm, git and boto3 get their files whole through a real proxy, in its default read-only mode."""

import base64
import hashlib
import io
import json
import os
import subprocess
import sys
import tarfile
import zipfile
import zlib

import boto3
import pytest
from botocore.config import Config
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
    """The registry's metadata is scanned, and nothing is changed."""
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


def test_pip_installs_a_package_whose_metadata_the_index_pins(site, proxy, readme, tmp_path):
    metadata = f"Metadata-Version: 2.1\nName: heron\nVersion: 1.0\n\n{readme}".encode()
    with zipfile.ZipFile(wheel := io.BytesIO(), "w") as archive:
        archive.writestr("heron.py", "")
        archive.writestr("heron-1.0.dist-info/METADATA", metadata)
        archive.writestr("heron-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        archive.writestr("heron-1.0.dist-info/RECORD", "")
    name, binary = "/heron-1.0-py3-none-any.whl", {"Content-Type": "binary/octet-stream"}
    site.serve(name, wheel.getvalue(), binary)
    site.serve(f"{name}.metadata", metadata, binary)
    pin = f"sha256={hashlib.sha256(metadata).hexdigest()}"
    site.serve(
        "/heron/", f'<!doctype html><a href="{name}" data-core-metadata="{pin}" data-dist-info-metadata="{pin}">a</a>'
    )
    options = ("--isolated", "--disable-pip-version-check", "--index-url", site.url, "--proxy", proxy.url)
    command(tmp_path, sys.executable, "-m", "pip", "install", *options, "--target", "packages", "heron")
    assert (tmp_path / "packages/heron-1.0.dist-info/METADATA").read_bytes() == metadata
    assert f"{name}.metadata" in site.targets and not proxy.audit("tainted")


def test_boto3_gets_an_object_whole_and_in_parts(site, proxy, tmp_path, monkeypatch):
    table = f"1,{ORDER}\n".encode() + b"1234567,7654321\n" * 560_000

    def s3(handler):
        first, _, last = (handler.headers["Range"] or "").removeprefix("bytes=").partition("-")
        part = table[int(first) : int(last or len(table)) + 1] if first else table
        handler.send_response(206 if first else 200)
        if first:
            handler.send_header("Content-Range", f"bytes {first}-{int(first) + len(part) - 1}/{len(table)}")
        else:
            handler.send_header("x-amz-checksum-crc32", base64.b64encode(zlib.crc32(table).to_bytes(4)).decode())
        for name, value in {"Content-Type": "text/csv", "Content-Length": len(part), "ETag": '"1"'}.items():
            handler.send_header(name, value)
        handler.end_headers()
        handler.wfile.write(b"" if handler.command == "HEAD" else part)

    site.handle("/stock/a.csv", s3)
    for name in ("NO_PROXY", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
    keys = {"aws_access_key_id": "test", "aws_secret_access_key": "test", "region_name": "eu-west-1"}
    config = Config(proxies={"http": proxy.url}, defaults_mode="standard")
    client = boto3.client("s3", endpoint_url=site.url, config=config, **keys)
    client.download_file("stock", "a.csv", str(tmp_path / "a.csv"))
    assert zlib.crc32((tmp_path / "a.csv").read_bytes()) == zlib.crc32(table)
    assert sum(bool(request.headers["Range"]) for request in site.received) > 1
    whole = client.get_object(Bucket="stock", Key="a.csv", ChecksumMode="ENABLED")
    assert zlib.crc32(whole["Body"].read()) == zlib.crc32(table) and whole["ChecksumCRC32"]
    assert int(whole["ResponseMetadata"]["HTTPHeaders"]["plainview-risk"]) >= 7 and not proxy.audit("tainted")
