"""The files in docker/, as the real tools read them."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from ruamel.yaml import YAML

DOCKER = Path(__file__).parents[2] / "docker"
COMPOSE = ["docker-compose"] if shutil.which("docker-compose") else ["docker", "compose"]

pytestmark = pytest.mark.skipif(not shutil.which("kubectl"), reason="needs Docker Compose and kubectl")


def test_the_composed_browser_has_nothing_but_the_gateway():
    variables = {"PLAINVIEW_ADMIN_TOKEN": "admin-token", "TASK_PASSWORD": "p", "AGENT_MODE": "action"}
    output = subprocess.check_output([*COMPOSE, "config", "--format", "json"], cwd=DOCKER, env=os.environ | variables)
    config = json.loads(output)
    browser = config["services"]["browser"]
    assert [config["networks"][name]["internal"] for name in browser["networks"]] == [True]
    assert browser["cap_drop"] == ["ALL"] and "no-new-privileges:true" in browser["security_opt"]
    assert "noexec" in browser["tmpfs"][0] and not browser.keys() & {"volumes", "secrets", "ports"}
    assert "admin-token" not in json.dumps(browser)
    assert config["services"]["task"]["environment"]["AGENT_MODE"] == "action"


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
