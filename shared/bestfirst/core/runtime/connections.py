"""Kept-alive HTTP connections to the servers that an operator has named."""

import socket
import ssl
from collections import defaultdict
from functools import cache
from typing import Any

import httpx
from pydantic import SecretStr

_CONNECT_SECONDS = 3
_IDLE_SECONDS = 2  # uvicorn, vLLM and llama.cpp hang up after five
# A pod that vanishes sends no reset. These notice it in 25 s, however long its answer may take.
_PROBES = {"TCP_KEEPIDLE": 10, "TCP_KEEPINTVL": 5, "TCP_KEEPCNT": 3}
_OPTIONS = [
    (socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1),
    *((socket.IPPROTO_TCP, vars(socket)[n], v) for n, v in _PROBES.items() if n in vars(socket)),
]


@cache
def _tls() -> ssl.SSLContext:
    return ssl.create_default_context()


class Connections:
    """A client for each request under way: a shared httpx pool polls all its sockets every time."""

    def __init__(self, key: SecretStr | None) -> None:
        self._headers = {"Authorization": f"Bearer {key.get_secret_value()}"} if key else {}
        self._idle: defaultdict[str, list[httpx.AsyncClient]] = defaultdict(list)
        self._clients: list[httpx.AsyncClient] = []

    async def post(self, server: str, path: str, **options: Any) -> httpx.Response:
        idle = self._idle[server]
        client = idle.pop() if idle else self._new_client()
        try:
            return await client.post(server + path, **options)
        finally:
            idle.append(client)

    async def aclose(self) -> None:
        for client in self._clients:
            await client.aclose()

    def _new_client(self) -> httpx.AsyncClient:
        limits = httpx.Limits(keepalive_expiry=_IDLE_SECONDS)
        client = httpx.AsyncClient(
            headers=self._headers,
            timeout=httpx.Timeout(None, connect=_CONNECT_SECONDS),
            transport=httpx.AsyncHTTPTransport(_tls(), limits=limits, socket_options=_OPTIONS),
            trust_env=False,  # a proxy meant for the internet would be sent every goal
        )
        self._clients.append(client)
        return client
