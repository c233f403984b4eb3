"""HTTP to the servers of one model: balance, timeouts, retries and failover."""

import asyncio
import random
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

import httpx
from pydantic import BaseModel, SecretStr, ValidationError

from bestfirst.core.contracts.errors import UnavailableError
from bestfirst.core.runtime.connections import Connections
from bestfirst.core.settings.model import ModelSettings
from bestfirst.tactic.models.sampler import PromptTooLongError, RefusedError

Reply = TypeVar("Reply", bound=BaseModel)

_FIRST_BACKOFF_SECONDS = 0.2
_LONGEST_BACKOFF_SECONDS = 5
_QUOTED_CHARS = 300
_TOO_LONG = re.compile(r"context (length|size)|maximum model length|too long", re.IGNORECASE)
_ADVICE = {
    401: " Check model_api_key.",
    403: " Check model_api_key.",
    404: " Check model, model_url and backend.",
}


@dataclass(eq=False)
class _Replica:
    url: str
    running: int = 0
    failed: bool = False
    paused_until: float = 0

    def shunned(self) -> bool:
        """After its pause, a failed replica gets one request at a time until one succeeds."""
        return self.failed and (self.running > 0 or time.monotonic() < self.paused_until)


class _TryError(Exception):
    def __init__(self, cause: str, retry_after: float = 0) -> None:
        super().__init__(cause)
        self.retry_after = retry_after


class Replicas:
    def __init__(
        self, urls: Sequence[str], key: SecretStr | None, concurrency: int, settings: ModelSettings
    ) -> None:
        self._replicas = [_Replica(url.rstrip("/").removesuffix("/v1")) for url in urls]
        self._key = key
        self._settings = settings
        self._slots = asyncio.Semaphore(concurrency * len(urls))
        self._urgent_slots = asyncio.Semaphore(concurrency * len(urls))
        self._connections = Connections(key)

    async def post(
        self, path: str, body: dict[str, Any], shape: type[Reply], urgent: bool = False
    ) -> Reply:
        """Every replica gets a try before any gets a second. Editors have their own slots."""
        tried: list[_Replica] = []
        causes: dict[str, None] = {}
        backoff, asked_to_wait = _FIRST_BACKOFF_SECONDS, 0.0
        async with self._urgent_slots if urgent else self._slots:
            for _ in range(len(self._replicas) + self._settings.model_retries):
                if len(tried) >= len(self._replicas):
                    wait = max(backoff * random.uniform(0.5, 1.5), asked_to_wait)
                    backoff = min(backoff * 2, _LONGEST_BACKOFF_SECONDS)
                    await asyncio.sleep(min(wait, _LONGEST_BACKOFF_SECONDS))
                replica = min(
                    self._replicas, key=lambda r: (tried.count(r), r.shunned(), r.running)
                )
                tried.append(replica)
                try:
                    return await self._try(replica, path, body, shape)
                except (_TryError, RefusedError) as error:
                    if isinstance(error, PromptTooLongError):
                        raise
                    replica.failed = True
                    replica.paused_until = time.monotonic() + self._settings.model_pause_seconds
                    if isinstance(error, _TryError):
                        asked_to_wait = error.retry_after
                        causes[f"{replica.url} {error}"] = None
                    elif len(tried) >= len(self._replicas):  # another may be set up differently
                        raise
        raise UnavailableError(
            f"The model server failed {len(tried)} times (model_retries): {'; '.join(causes)}."
        )

    async def tell_all(self, path: str, body: dict[str, Any]) -> None:
        """Whether it worked shows in the next request."""

        async def tell(replica: _Replica) -> None:
            with suppress(httpx.HTTPError, TimeoutError):
                async with asyncio.timeout(self._settings.model_seconds):
                    await self._connections.post(replica.url, path, json=body)

        await asyncio.gather(*map(tell, self._replicas))

    async def aclose(self) -> None:
        await self._connections.aclose()

    async def _try(
        self, replica: _Replica, path: str, body: dict[str, Any], shape: type[Reply]
    ) -> Reply:
        seconds = self._settings.model_seconds
        replica.running += 1
        try:
            async with asyncio.timeout(seconds):
                response = await self._connections.post(replica.url, path, json=body)
        except TimeoutError:
            raise _TryError(f"did not answer within {seconds:g} s (model_seconds)") from None
        except httpx.HTTPError as error:
            raise _TryError(f"cannot be reached ({type(error).__name__})") from None
        finally:
            replica.running -= 1
        self._require_success(replica, response)
        try:
            reply = shape.model_validate_json(response.content)
        except ValidationError:
            raise _TryError("sent no completion with log-probabilities (backend)") from None
        replica.failed = False
        return reply

    def _require_success(self, replica: _Replica, response: httpx.Response) -> None:
        if response.is_success:
            return
        status, text = response.status_code, response.text
        if self._key:  # some gateways quote the key that they refuse
            text = text.replace(self._key.get_secret_value(), "***")
        printable = "".join(c if c.isprintable() else " " for c in text[:_QUOTED_CHARS])
        cause = f"answered {status} {printable}".strip()
        if status in (408, 429) or status >= 500:
            wait = response.headers.get("retry-after", "")
            raise _TryError(cause, float(wait) if wait.isdecimal() else 0)
        message = f"The model server {replica.url} {cause}."
        if status == 413 or (status == 400 and _TOO_LONG.search(text)):
            raise PromptTooLongError(f"{message} Lower model_max_tokens.")
        raise RefusedError(message + _ADVICE.get(status, ""))
