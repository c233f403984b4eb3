"""Reads a file's imports with Lean's parser, so that the right worker can be chosen for it."""

import asyncio
from functools import lru_cache

from cachetools import LRUCache
from pydantic import BaseModel

from bestfirst.core.contracts.wire import Diagnostic
from bestfirst.core.lean_text.commands import header_lines
from bestfirst.core.lean_text.tokens import Lines, tokens_of
from bestfirst.verifier.document.document import BOM
from bestfirst.verifier.processes.pool import Pool
from bestfirst.verifier.processes.process import LeanProcess, retrying
from bestfirst.verifier.project.environment import Environment

_REMEMBERED = 1024
_REMEMBERED_TEXTS = 32


class Import(BaseModel):
    module: str | None
    line: int


class Header(BaseModel):
    header: str  # in one spelling, without comments
    imports: list[Import]
    errors: list[Diagnostic]

    def blame(self, message: str) -> Diagnostic:
        """Lean's complaint about an import, on that import's line and without our paths."""
        first = message.splitlines()[0]
        for found in self.imports:
            root = (found.module or "").partition(".")[0]
            if f" '{root}'" in first or f"module {found.module} " in first:
                text = f"The import `{found.module}` is not in this environment, or is not built."
                return Diagnostic(line=found.line, column=0, message=text)
        return Diagnostic(line=1, column=0, message=first)


class HeaderReader:
    def __init__(self, pool: Pool, environment: Environment, seconds: float) -> None:
        self._pool = pool
        self._environment = environment
        self._seconds = seconds
        self._process: LeanProcess | None = None
        self._turn = asyncio.Lock()
        self._known: LRUCache[str, Header] = LRUCache(_REMEMBERED)

    async def read(self, key: str, text: str) -> Header:
        if header := self._known.get(key):
            return header
        async with self._turn:
            header = await retrying(lambda: self._ask(text))
        self._known[key] = header
        return header

    async def _ask(self, text: str) -> Header:
        if self._process:
            await self._process.settle()
        if not (self._process and self._process.alive):
            self._process = await self._pool.start_bare(self._environment, "checker")
        request = {"op": "header", "text": text.removeprefix(BOM)}
        return Header.model_validate(await self._process.call(request, self._seconds))


@lru_cache(_REMEMBERED_TEXTS)
def header_by_layout(text: str) -> Header:
    """For the portable backend. Lean reports a bad header when it loads it."""
    text = text.removeprefix(BOM)
    lines, places = header_lines(tokens_of(text)), Lines(text)
    return Header(
        header="\n".join(" ".join(token.text for token in line) for line in lines),
        imports=[
            Import(module=line[-1].text, line=places.position(line[0].start)[0]) for line in lines
        ],
        errors=[],
    )
