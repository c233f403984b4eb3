"""The Compose file and the overlays, as their own tools read them, against the program."""

import json
import os
import re
import subprocess
from dataclasses import dataclass
from unittest import mock

import pytest
import typer
import yaml
from rich.console import Console

from bestfirst.apps import credentials
from bestfirst.cli.main import app
from bestfirst.core.runtime import conda
from bestfirst.core.runtime.http import base_app
from bestfirst.core.settings import Settings
from bestfirst.wiring.roles import require_settings
from kubernetes_api import api_server
from support import ROOT

OVERLAYS = sorted(path.name for path in (ROOT / "k8s/overlays").iterdir())
DOCKERFILE = (ROOT / "Dockerfile").read_text()
IMAGE_VARIABLES = dict(re.findall(r"(BESTFIRST_\w+)=(\S+)", DOCKERFILE))
SECRETS = dict(line.split("=", 1) for line in credentials.deployment_as_env().splitlines())


@dataclass
class Container:
    name: str
    arguments: list
    variables: dict
    ports: set
    probed: set


@pytest.fixture(scope="module")
def programs():
    packages = ["docker-compose", "etcd", "kubernetes-client", "kubernetes-server", "openssl"]
    return conda.install(Settings().cache_dir / "tests/deployment", packages, Console()) / "bin"


def rendered(programs, overlay):
    command = [programs / "kubectl", "kustomize", ROOT / "k8s/overlays" / overlay]
    return list(yaml.safe_load_all(subprocess.check_output(command)))


def compose_containers(programs, folder):
    (folder / "env").write_text("".join(f"{name}={value}\n" for name, value in SECRETS.items()))
    command = [programs / "docker-compose", "--env-file", folder / "env", "--profile", "*"]
    output = subprocess.check_output([*command, "config", "--format", "json"], cwd=ROOT)
    for name, service in json.loads(output)["services"].items():
        if "build" in service:
            assert f" AS {service['build']['target']}\n" in DOCKERFILE
            port, path = re.search(r":(\d+)(/\w+)", service["healthcheck"]["test"][-1]).groups()
            ports = {int(port), *(each["target"] for each in service.get("ports", ()))}
            yield Container(name, service["command"], service["environment"], ports, {path})


def kubernetes_containers(objects):
    maps = {o["metadata"]["name"]: o.get("data", {}) for o in objects if o["kind"] == "ConfigMap"}
    for each in objects:
        for main in each.get("spec", {}).get("template", {}).get("spec", {}).get("containers", ()):
            if main["image"].startswith("bestfirst"):
                variables = {}
                for source in main.get("envFrom", ()):
                    variables |= maps[source["configMapRef"]["name"]]
                variables |= {entry["name"]: value_of(entry) for entry in main["env"]}
                ports = {port["containerPort"] for port in main.get("ports", ())}
                probed = {main[key]["httpGet"]["path"] for key in main if key.endswith("Probe")}
                yield Container(each["metadata"]["name"], main["args"], variables, ports, probed)


def value_of(entry):
    if secret := entry.get("valueFrom", {}).get("secretKeyRef"):
        return "" if secret.get("optional") else SECRETS[secret["key"]]
    return entry.get("value", "4")  # a count of cores


@pytest.mark.parametrize("source", ["compose", *OVERLAYS])
def test_each_command_variable_port_and_probe_is_the_programs(programs, source, tmp_path):
    if source == "compose":
        containers = list(compose_containers(programs, tmp_path))
    else:
        containers = list(kubernetes_containers(rendered(programs, source)))
    names = {container.name for container in containers}
    assert names >= {"api", "search", "tactic", "planner", "verifier", "checker"}
    for container in containers:
        word, *rest = container.arguments
        parsed = typer.main.get_command(app).commands[word].make_context(word, rest).params
        variables = IMAGE_VARIABLES | container.variables
        ours = {n.removeprefix("BESTFIRST_").lower() for n in variables if "BESTFIRST" in n}
        assert ours <= Settings.model_fields.keys()
        with mock.patch.dict(os.environ, variables):
            settings = Settings()
        if word == "serve":
            require_settings(parsed["service"], settings, settings.host)
            assert container.ports == {settings.port}
            assert container.probed and container.probed <= set(
                base_app(settings, {}).openapi()["paths"]
            )
        for name, urls in settings:
            for url in urls if name.endswith("_service") else ():
                assert (url.host in names, url.port) == (True, settings.port)


@pytest.mark.parametrize("overlay", OVERLAYS)
def test_no_policy_lets_lean_out(programs, overlay):
    objects = rendered(programs, overlay)
    policies = [each["spec"] for each in objects if each["kind"] == "NetworkPolicy"]
    assert {"podSelector": {}, "policyTypes": ["Ingress", "Egress"]} in policies
    for policy in policies:
        if policy.get("egress"):
            (rule,) = policy["podSelector"]["matchExpressions"]
            assert (rule["operator"], set(rule["values"])) == ("NotIn", {"verifier", "checker"})


def test_a_real_api_server_accepts_every_overlay(programs, tmp_path):
    with api_server(programs, tmp_path) as kubectl:

        def apply(objects, *options):
            command = [*kubectl, "apply", "--warnings-as-errors", *options, "-f", "-"]
            return subprocess.run(command, input=yaml.dump_all(objects), text=True).returncode

        for overlay in OVERLAYS:
            objects = rendered(programs, overlay)
            assert apply([each for each in objects if each["kind"] == "Namespace"]) == 0
            if custom := {each["kind"] for each in objects if "keda" in each["apiVersion"]}:
                assert apply(map(keda_kind, custom)) == 0
                wait = ["wait", "--for=condition=Established", "crd", "--all"]
                subprocess.run([*kubectl, *wait], check=True)
            assert apply(objects, "--dry-run=server") == 0
        deployment = next(each for each in objects if each["kind"] == "Deployment")
        del deployment["spec"]["template"]["spec"]["securityContext"]
        assert apply([deployment], "--dry-run=server") != 0


def keda_kind(kind):
    """It takes any fields."""
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    version = {"name": "v1alpha1", "served": True, "storage": True, "schema": schema}
    names = {"kind": kind, "plural": f"{kind.lower()}s"}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{names['plural']}.keda.sh"},
        "spec": {"group": "keda.sh", "scope": "Namespaced", "names": names, "versions": [version]},
    }
