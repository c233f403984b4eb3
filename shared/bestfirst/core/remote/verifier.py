"""The verifier over HTTP. A pod keeps only caches, so losing one costs a replay on another."""

import logging
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, suppress
from dataclasses import replace
from typing import Any, Literal

from cachetools import LRUCache
from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, TypeAdapter
from pydantic_core import from_json

from bestfirst.core.contracts.errors import ConflictError
from bestfirst.core.contracts.verifier import (
    BrokenProof,
    Checked,
    Extracted,
    Fetched,
    Opened,
    Question,
    Refutation,
    RunOptions,
    Source,
    State,
    Step,
    Verification,
    Verifier,
)
from bestfirst.core.contracts.wire import Theorem
from bestfirst.core.remote.service_client import ServiceClient
from bestfirst.core.remote.serving import answer

log = logging.getLogger(__name__)

Operation = Literal[
    "warm_up", "fetch", "open", "extract", "run", "ask", "check", "refute", "verify"
]
CHECKS = ("check", "refute", "verify")
_STEPS = TypeAdapter(list[Step])
_THEOREMS = TypeAdapter(list[Extracted])
_SHORT_CHARS = 4000  # a longer text is sent once, and then named by its digest
_REMEMBERED_TEXTS = 64
_FILE_START_CHARS = 400


class _Call(BaseModel):
    source: Source
    digest: str | None = None  # of the text, if that is left out
    goal: int = 0
    path: tuple[tuple[str, int | None], ...] = ()
    only: list[int | str] = []
    tactics: list[str] = []
    options: RunOptions = RunOptions()
    question: Question = "outline"
    arguments: dict[str, Any] = {}
    proofs: dict[int, str] = {}
    partial: bool = False
    masked: dict[int, BrokenProof] | None = None
    hole: int = 0
    cases: int = 0
    proof: str | None = None

    async def on(self, verifier: Verifier, operation: Operation) -> object:
        source, state = self.source, State(self.source, self.goal, self.path)
        match operation:
            case "warm_up":
                await verifier.warm_up(source)
                return None
            case "fetch":
                assert source.theorem
                return await verifier.fetch(source.theorem, source.owner)
            case "open":
                return await verifier.open(source, self.only)
            case "extract":
                return await verifier.extract(source)
            case "run":
                return await verifier.run(state, self.tactics, self.options)
            case "ask":
                return await verifier.ask(state, self.question, self.arguments)
            case "check":
                return await verifier.check(
                    source, self.proofs, partial=self.partial, masked=self.masked
                )
            case "refute":
                return await verifier.refute(source, self.hole, self.cases)
            case "verify":
                return await verifier.verify(source, self.proof)


def verifier_routes(
    lend: Callable[[Operation, str], AbstractAsyncContextManager[Verifier]],
) -> APIRouter:
    router = APIRouter(prefix="/internal", include_in_schema=False)
    known: LRUCache[tuple[str, Source], Source] = LRUCache(_REMEMBERED_TEXTS)

    def whole(call: _Call) -> Source:
        key = call.digest or call.source.digest, replace(call.source, text="")
        source = known.get(key, None if call.digest else call.source)
        if source is None:
            raise ConflictError("Send the text.")
        if len(source.text) > _SHORT_CHARS:
            known[key] = source
        return source

    @router.post("/ping")
    async def ping() -> None:
        return None

    @router.post("/{operation}")
    async def perform(operation: Operation, call: _Call, request: Request) -> Response:
        call.source, start = whole(call), time.monotonic()
        async with lend(operation, call.source.owner) as verifier:
            reply = await answer(request, call.on(verifier, operation))
        level = logging.INFO if operation in ("open", *CHECKS) else logging.DEBUG
        log.log(level, "%s took %.3f s", operation, time.monotonic() - start)
        return reply

    return router


class RemoteVerifier:
    def __init__(
        self, verifiers: ServiceClient, checkers: ServiceClient | None, lane: str = ""
    ) -> None:
        """Those who work on one text in different `lane`s are spread over the pods."""
        self._verifiers = verifiers
        self._checkers = checkers
        self._lane = lane

    async def connect(self) -> None:
        for service in filter(None, (self._verifiers, self._checkers)):
            await service.call("ping", {})

    async def warm_up(self, source: Source) -> None:
        if not self._checkers:
            await self._call("warm_up", source)

    async def fetch(self, theorem: Theorem, owner: str) -> Fetched:
        source = Source("", theorem=theorem, owner=owner)
        return Fetched.model_validate_json(await self._call("fetch", source))

    async def open(self, source: Source, only: Sequence[int | str] = ()) -> Opened:
        return Opened.model_validate_json(await self._call("open", source, only=only))

    async def extract(self, source: Source) -> list[Extracted]:
        return _THEOREMS.validate_json(await self._call("extract", source))

    async def run(self, state: State, tactics: Sequence[str], options: RunOptions) -> list[Step]:
        reply = await self._about("run", state, tactics=tactics, options=options)
        return _STEPS.validate_json(reply)

    async def ask(self, state: State, question: Question, arguments: Mapping[str, Any]) -> object:
        return from_json(await self._about("ask", state, question=question, arguments=arguments))

    async def check(
        self,
        source: Source,
        proofs: Mapping[int, str],
        *,
        partial: bool = False,
        masked: Mapping[int, BrokenProof] | None = None,
    ) -> Checked:
        reply = await self._call("check", source, proofs=proofs, partial=partial, masked=masked)
        return Checked.model_validate_json(reply)

    async def refute(self, source: Source, hole: int, cases: int) -> Refutation | None:
        reply = from_json(await self._call("refute", source, hole=hole, cases=cases))
        return Refutation.model_validate(reply) if reply else None

    async def verify(self, source: Source, proof: str | None) -> Verification:
        return Verification.model_validate_json(await self._call("verify", source, proof=proof))

    async def _about(self, operation: Operation, state: State, **fields: Any) -> bytes:
        return await self._call(operation, state.source, goal=state.goal, path=state.path, **fields)

    async def _call(self, operation: Operation, source: Source, **fields: Any) -> bytes:
        service = self._checkers if self._checkers and operation in CHECKS else self._verifiers
        # An editor's file changes with every request, and one pod has its start elaborated.
        affinity = source.text[:_FILE_START_CHARS] if source.urgent else source.digest + self._lane
        if len(source.text) > _SHORT_CHARS and operation in ("run", "ask"):
            with suppress(ConflictError):
                short = _Call(source=replace(source, text=""), digest=source.digest, **fields)
                return await service.call(operation, short, affinity)
        return await service.call(operation, _Call(source=source, **fields), affinity)
