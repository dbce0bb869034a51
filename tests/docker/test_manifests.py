"""The files in docker/, as the real tools read them."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from ruamel.yaml import YAML

DOCKER = Path(__file__).parents[2] / "docker"
COMPOSE = ["docker-compose"] if shutil.which("docker-compose") else ["docker", "compose"]


def test_the_images_install_command_works_on_the_files_that_it_is_given(tmp_path):
    """Without the dependencies, which need a package index."""
    stage = (DOCKER / "Dockerfile").read_text().split("\nFROM ")[1]
    sent = (DOCKER.parent / ".dockerignore").read_text().split()
    for names in re.findall(r"^COPY (.*) \S+$", stage, re.MULTILINE):
        for name in names.split():
            assert f"!{name}" in sent
            copy = shutil.copytree if (DOCKER.parent / name).is_dir() else shutil.copy
            copy(DOCKER.parent / name, tmp_path / name)
    install = re.search(r"/pip (install .*)", stage)[1].split()
    offline = ["--no-deps", "--no-index", "--no-build-isolation", "--no-compile", "--target", "site"]
    subprocess.run([sys.executable, "-m", "pip", *install, *offline], cwd=tmp_path, check=True)
    assert (tmp_path / "site/bin/plainview").exists()


def test_the_composed_browser_has_nothing_but_the_gateway():
    if not shutil.which(COMPOSE[0]) or subprocess.run([*COMPOSE, "version"], capture_output=True).returncode:
        pytest.skip("needs Docker Compose")
    variables = {"PLAINVIEW_ADMIN_TOKEN": "admin-token", "TASK_PASSWORD": "p", "AGENT_MODE": "action"}
    output = subprocess.check_output([*COMPOSE, "config", "--format", "json"], cwd=DOCKER, env=os.environ | variables)
    config = json.loads(output)
    browser = config["services"]["browser"]
    assert [config["networks"][name]["internal"] for name in browser["networks"]] == [True]
    assert browser["cap_drop"] == ["ALL"] and "no-new-privileges:true" in browser["security_opt"]
    assert "noexec" in browser["tmpfs"][0] and not browser.keys() & {"volumes", "secrets", "ports"}
    assert "admin-token" not in json.dumps(browser)
    assert config["services"]["task"]["environment"]["AGENT_MODE"] == "action"


@pytest.mark.skipif(not shutil.which("kubectl"), reason="needs kubectl")
def test_the_clusters_browser_reaches_only_the_proxy_and_the_status_port():
    objects = list(YAML(typ="safe").load_all(subprocess.check_output(["kubectl", "kustomize", DOCKER])))
    specs = {(item["kind"], item["metadata"]["name"]): item.get("spec") for item in objects}
    [rule] = specs["NetworkPolicy", "browser"]["egress"]
    gateway = specs["Deployment", "gateway"]["template"]
    [container] = gateway["spec"]["containers"]
    names = {port["containerPort"]: port["name"] for port in container["ports"]}
    assert rule["to"] == [{"podSelector": {"matchLabels": gateway["metadata"]["labels"]}}]
    assert [names[port["port"]] for port in rule["ports"]] == ["proxy", "status"]
    assert specs["NetworkPolicy", "deny-by-default"] == {"podSelector": {}, "policyTypes": ["Ingress", "Egress"]}
    policy = next(volume["configMap"]["name"] for volume in gateway["spec"]["volumes"] if "configMap" in volume)
    assert ("ConfigMap", policy) in specs
