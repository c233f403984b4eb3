"""Lets a request in, or refuses it, by its headers alone."""

import math
import time
from base64 import b64decode
from collections.abc import Mapping
from contextlib import suppress
from fnmatch import fnmatch
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from bestfirst.core.runtime.logs import JOB_HEADER, current_job
from bestfirst.core.settings import Settings
from bestfirst.core.settings.secrets import sha256

_LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")
_OPEN_PATHS = ("/", "/healthz", "/readyz", "/metrics", "/openapi.json")
_OPEN_FOLDER = "/page/"

# The owner's name for the hash of each secret that a service takes.
Credentials = Mapping[str, str]


def api_credentials(settings: Settings) -> Credentials:
    return {key.sha256: name for name, key in settings.api_keys.items()}


def service_credentials(settings: Settings) -> Credentials:
    token = settings.service_token
    digest = settings.service_token_sha256 or (token and sha256(token.get_secret_value()))
    return {digest: ""} if digest else {}


def owner_of(request: HTTPConnection) -> str:
    """The name of the caller's API key. It is empty where there are none."""
    return str(request.scope.get("owner", ""))


def refusal(status: int, detail: str, headers: Mapping[str, str] | None = None) -> JSONResponse:
    return JSONResponse({"detail": detail}, status, headers)


def too_large(settings: Settings) -> JSONResponse:
    return refusal(413, f"The body is over {settings.max_body_bytes} bytes (max_body_bytes).")


def _secret(headers: Headers) -> str:
    """Basic credentials are for clients that take only a URL. Their password is the key."""
    if key := headers.get("x-api-key"):
        return key
    scheme, _, secret = headers.get("authorization", "").partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            return b64decode(secret).decode().partition(":")[2] or secret
    return secret


class AccessControl:
    def __init__(self, app: ASGIApp, settings: Settings, credentials: Credentials) -> None:
        self._app = app
        self._settings = settings
        self._credentials = credentials
        self._patterns = [*_LOOPBACK_NAMES, settings.host, *settings.allowed_hosts]
        self._refilled_at: dict[str, float] = {}  # when a key's allowance will be whole again

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer: ASGIApp | None = None
        if scope["type"] == "http":
            headers = Headers(scope=scope)
            answer = self._by_key(scope, headers) if self._credentials else self._by_host(headers)
            # Starlette's own answer to a large `Content-Length` is not JSON.
            if not answer and int(headers.get("content-length", 0)) > self._settings.max_body_bytes:
                answer = too_large(self._settings)
            if (job := headers.get(JOB_HEADER, "")).isalnum():
                current_job.set(job[:32])
        await (answer or self._app)(scope, receive, send)

    def _by_host(self, headers: Headers) -> JSONResponse | None:
        """A web page can point its own name at 127.0.0.1, and submitted Lean is code."""
        try:
            name = urlsplit(f"//{headers.get('host', '')}").hostname or ""
        except ValueError:
            name = ""
        if any(fnmatch(name, pattern) for pattern in self._patterns):
            return None
        return refusal(400, "The Host header is not a name of ours (allowed_hosts).")

    def _by_key(self, scope: Scope, headers: Headers) -> JSONResponse | None:
        if scope["path"] in _OPEN_PATHS or scope["path"].startswith(_OPEN_FOLDER):
            return None
        owner = self._credentials.get(sha256(_secret(headers).strip()))
        if owner is None:
            detail = "Send a valid key, as `Authorization: Bearer KEY`."
            return refusal(401, detail, {"WWW-Authenticate": "Bearer"})
        scope["owner"] = owner
        rate, now = self._settings.limits(owner).requests_per_minute, time.monotonic()
        if rate:
            refilled_at = max(self._refilled_at.get(owner, now), now) + 60 / rate
            if (early := refilled_at - now - 60) > 1e-6:
                detail = f"This key may make {rate} requests a minute (requests_per_minute)."
                return refusal(429, detail, {"Retry-After": str(math.ceil(early))})
            self._refilled_at[owner] = refilled_at
        return None
