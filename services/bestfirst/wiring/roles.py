"""What each service needs before it may start."""

import ipaddress
from importlib.util import find_spec

from pydantic import SecretStr
from rich.console import Console

from bestfirst.core.contracts.errors import SetupError
from bestfirst.core.runtime.access import api_credentials, service_credentials
from bestfirst.core.settings import Settings
from bestfirst.core.settings.roles import Role
from bestfirst.verifier.toolchain.sandbox import Sandbox

_CALLER = ("database_url", "redis_url", "verifier_service", "tactic_service")
_NEEDS = {"api": _CALLER, "search": (*_CALLER, "planner_service"), "trainer": _CALLER[:3]}


def require_settings(role: Role, settings: Settings, address: str) -> None:
    if missing := [name for name in _NEEDS.get(role, ()) if not getattr(settings, name)]:
        raise SetupError(f"The {role} service needs these settings: {', '.join(missing)}.")
    if role in _NEEDS:
        require_cluster_extra()
    secrets = [name for name, value in settings if isinstance(value, SecretStr)]
    if role in ("verifier", "checker") and secrets:
        raise SetupError(
            f"A {role} runs submitted code, so it must not be given {', '.join(secrets)}. "
            "It needs only service_token_sha256."
        )
    keys, token = api_credentials(settings), service_credentials(settings)
    guarded = {"all": keys, "api": keys, "tactic": keys or token}.get(role, token)
    if not guarded and not ipaddress.ip_address(address).is_loopback:
        lacking = "api_keys" if role in ("all", "api") else "service_token_sha256"
        raise SetupError(
            f"Listening on {settings.host} needs {lacking}. "
            "`bestfirst key` and `bestfirst secrets` make them."
        )


def require_cluster_extra() -> None:
    if not (find_spec("celery") and find_spec("psycopg")):
        raise SetupError("Separate services need the extra: pip install '.[cluster]'")


def require_boundary(settings: Settings, sandbox: Sandbox, address: str, console: Console) -> None:
    if sandbox.bwrap:
        return
    lack = f"There is no sandbox: {sandbox.why_not}."
    if not ipaddress.ip_address(address).is_loopback and settings.sandbox != "container":
        raise SetupError(
            f"{lack} Submitted Lean is code, so the service will not listen on {settings.host}. "
            "If a container is the boundary, say so with BESTFIRST_SANDBOX=container."
        )
    console.print(f"{lack} Submitted Lean runs with this user's rights.", style="yellow")
