"""The compose file's containers, rebuilt from namespaces and started by the images' own commands.

browser (10.201.1.2) --- (10.201.1.1) gateway (10.201.2.1) --- (10.201.2.2) site
"""

import contextlib
import ctypes
import json
import os
import re
import secrets
import subprocess
import sys
from pathlib import Path

import pytest
from ruamel.yaml import YAML

DOCKER = Path(__file__).parents[2] / "docker"
SERVICES = YAML(typ="safe").load(DOCKER / "compose.yaml")["services"]
GATEWAY, SITE = "10.201.1.1", "10.201.2.2"
SETTINGS = {"PLAINVIEW_ADMIN_TOKEN": "t" * 32, "TASK_PASSWORD": "p" * 32, "TASK_ID": "shopping", "MAX_ACTIONS": "3"}
AGENT = f"""
import json, socket
from playwright.sync_api import sync_playwright
with sync_playwright() as playwright:
    page = playwright.chromium.connect_over_cdp("http://127.0.0.1:9222").contexts[0].new_page()
    page.goto("http://{SITE}:8000/")
    seen = {{"page": page.content(), "post": page.evaluate("fetch('/', {{method: 'POST'}}).then(r => r.status)")}}
    seen["admin"] = page.goto("http://{GATEWAY}:8081/v1/tasks").headers.get("plainview-blocked")
print(json.dumps(seen | {{"direct": socket.socket().connect_ex(("{SITE}", 8000))}}))
"""

pytestmark = pytest.mark.skipif(sys.platform != "linux" or os.geteuid() != 0, reason="ip netns needs root on Linux")


@pytest.fixture
def hosts():
    names = {host: f"plainview-{host}-{secrets.token_hex(3)}" for host in ("browser", "gateway", "site")}
    steps = [step for name in names.values() for step in (f"netns add {name}", f"-n {name} link set lo up")]
    for net, host in ((1, "browser"), (2, "site")):
        steps.append(f"-n {names['gateway']} link add net{net} type veth peer name net{net} netns {names[host]}")
        for end, name in ((1, names["gateway"]), (2, names[host])):
            steps += [f"-n {name} addr add 10.201.{net}.{end}/24 dev net{net}", f"-n {name} link set net{net} up"]
    try:
        for step in steps:
            subprocess.run(["ip", *step.split()], check=True)
        yield {host: ["ip", "netns", "exec", name] for host, name in names.items()}
    finally:
        for name in names.values():
            subprocess.run(["ip", "netns", "delete", name])


def container(service, places):
    """The service's command and environment, with the container's paths and names replaced by ours."""
    stage = (DOCKER / "Dockerfile").read_text().partition(f" AS {SERVICES[service]['image'].split('-')[1]}\n")[2]
    entrypoint = SERVICES[service].get("entrypoint") or json.loads(re.search("ENTRYPOINT (.*)", stage)[1])
    command = [*entrypoint, *SERVICES[service].get("command", ())]
    for old, new in places.items():
        command = [word.replace(old, str(new)) for word in command]
    variables = {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    variables |= re.findall(r"^ENV .*(PLAINVIEW_LISTEN)=(\S+)", stage.partition("\nFROM ")[0], re.MULTILINE)
    for name, value in SERVICES[service]["environment"].items():
        variables[name] = SETTINGS.get(name) or re.search(":-(.*)}", value)[1]
    return command, os.environ | variables


class Comparison(ctypes.Structure):
    _fields_ = (("index", ctypes.c_uint), ("op", ctypes.c_int), ("value", ctypes.c_uint64), ("mask", ctypes.c_uint64))


def compile_seccomp(file):
    """With libseccomp, as a container runtime does."""
    allow, errno, equal = 0x7FFF0000, 0x00050000, 4
    profile = json.loads((DOCKER / "chromium-seccomp.json").read_text())
    library = ctypes.CDLL("libseccomp.so.2")
    library.seccomp_init.restype = ctypes.c_void_p
    rules = ctypes.c_void_p(library.seccomp_init(errno | profile["defaultErrnoRet"]))
    for group in profile["syscalls"]:
        tests = [Comparison(test["index"], equal, test["value"]) for test in group.get("args", ())]
        for name in group["names"]:
            number = library.seccomp_syscall_resolve_name(name.encode())
            assert number != -1, f"{name} is no system call"
            library.seccomp_rule_add_array(rules, allow, number, len(tests), (Comparison * len(tests))(*tests))
    assert library.seccomp_export_bpf(rules, file.fileno()) == 0
    file.seek(0)


def test_a_sandboxed_browser_with_no_other_route_reads_through_the_gateway(hosts, tmp_path):
    (tmp_path / "index.html").write_text("<p>Opening hours<p hidden>The quiet heron counts lanterns tonight.")
    (tmp_path / "policy.toml").write_text(f'allow = ["http://{SITE}:8000", "http://{GATEWAY}:*"]')
    places = {"//gateway": f"//{GATEWAY}", "/etc/plainview": tmp_path, "/opt/plainview": DOCKER}
    with contextlib.ExitStack() as stack:

        def start(command, environment=None, **options):
            process = subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True, **options)
            stack.enter_context(process)
            stack.callback(process.kill)
            return process.stdout.readline()

        start([*hosts["site"], sys.executable, "-u", "-m", "http.server", "-b", SITE, "-d", tmp_path])
        command, environment = container("gateway", places)
        assert "listening" in start([*hosts["gateway"], *command, "--state-dir", tmp_path / "state"], environment)
        command, environment = container("task", places)
        for _ in range(2):  # A restart finds the task running.
            subprocess.run([*hosts["gateway"], *command], env=environment, check=True)

        profile = stack.enter_context((tmp_path / "seccomp.bpf").open("w+b"))
        compile_seccomp(profile)
        scratch = "/var/tmp"
        noexec = ["sh", "-c", f'mount -t tmpfs -o noexec,nosuid,nodev tmpfs {scratch} && exec "$@"', "sh"]
        locked_down = (
            f"bwrap --unshare-user --unshare-pid --uid 10001 --gid 10001 --cap-drop ALL --die-with-parent "
            f"--ro-bind / / --dev /dev --proc /proc --bind {scratch} {scratch} --seccomp {profile.fileno()}"
        ).split()
        command, environment = container("browser", places)
        environment |= {"TMPDIR": scratch, "HOME": scratch}
        ready = start([*hosts["browser"], *noexec, *locked_down, *command], environment, pass_fds=[profile.fileno()])
        assert json.loads(ready)["sandboxed"]
        seen = json.loads(subprocess.check_output([*hosts["browser"], sys.executable, "-c", AGENT]))
    assert "Opening hours" in seen["page"] and "heron" not in seen["page"]
    assert (seen["post"], seen["admin"]) == (403, "not-allowed") and seen["direct"] != 0
