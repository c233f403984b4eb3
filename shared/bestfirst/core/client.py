"""Calls the public API."""

from typing import Any

import httpx
from pydantic import SecretStr

from bestfirst.core.errors import BadRequestError, UnavailableError
from bestfirst.core.jobs import Job, ProveRequest


class Client:
    def __init__(
        self,
        url: str,
        key: SecretStr | None = None,
        transport: httpx.AsyncBaseTransport | None = None,
    ) -> None:
        timeout = httpx.Timeout(None, connect=10)  # a request's own `wait` bounds the reply
        self._http = httpx.AsyncClient(base_url=url, transport=transport, timeout=timeout)
        if key:
            self._http.headers["Authorization"] = f"Bearer {key.get_secret_value()}"

    async def aclose(self) -> None:
        await self._http.aclose()

    async def submit(self, request: ProveRequest) -> Job:
        body = request.model_dump(mode="json", exclude_unset=True)
        return Job.model_validate(await self._call("POST", "/prove", json=body))

    async def job(self, job_id: str, wait: float = 0) -> Job:
        return Job.model_validate(await self._call("GET", f"/jobs/{job_id}", params={"wait": wait}))

    async def cancel(self, job_id: str) -> Job:
        return Job.model_validate(await self._call("DELETE", f"/jobs/{job_id}"))

    async def _call(self, method: str, path: str, **options: Any) -> Any:
        try:
            reply = await self._http.request(method, path, **options)
            body = reply.json()
        except (httpx.HTTPError, ValueError) as error:
            url = self._http.base_url
            raise UnavailableError(f"No bestfirst service answers at {url}: {error}") from None
        if reply.is_error:
            kind = BadRequestError if reply.status_code in (413, 422) else UnavailableError
            raise kind(body.get("detail", reply.reason_phrase))
        return body
