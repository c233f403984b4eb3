"""One document in Lean's language server, which elaborates it again from its first change.

It talks to the file worker (`lean --worker`) itself. The watchdog that editors start around that
would first load the cross-references of every library.
"""

import asyncio
import itertools
import json
from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple

from bestfirst.core.lean_text.tokens import Lines

_DOCUMENT = {"uri": "untitled:bestfirst"}  # for which Lean never runs Lake
_SEVERITIES = {1: "error", 2: "warning"}


class Note(NamedTuple):
    """One of Lean's messages, by its offsets in the text."""

    start: int
    stop: int
    severity: str
    text: str


class LanguageServer:
    """The header stands on a line of its own, before the text. It must never change."""

    def __init__(
        self,
        write: Callable[[bytes], None],
        replies: asyncio.StreamReader,
        cause_of_death: Callable[[], Awaitable[Exception]],
        header: str,
    ) -> None:
        self._write = write
        self._cause_of_death = cause_of_death
        self._header = " ".join(header.split("\n")) + "\n"
        self._text = ""
        self._lines = Lines("")
        self._numbers = itertools.count(1)
        self._version = 0
        self._waiting: dict[int, asyncio.Future[Any]] = {}
        self._diagnostics: list[dict[str, Any]] = []
        self._reader = asyncio.create_task(self._read(replies))  # it ends with the process
        self._send("initialize", {"capabilities": {}}, id=0)
        document = _DOCUMENT | {"languageId": "lean4", "version": 0, "text": self._header}
        self._send("textDocument/didOpen", {"textDocument": document})

    async def elaborate(self, text: str) -> list[Note]:
        """Lean cancels what it was doing with the text before."""
        if text != self._text:
            self._text, self._lines, self._version = text, Lines(text), self._version + 1
            document, whole = _DOCUMENT | {"version": self._version}, {"text": self._header + text}
            self._send(
                "textDocument/didChange", {"textDocument": document, "contentChanges": [whole]}
            )
        await self._ask("textDocument/waitForDiagnostics", _DOCUMENT | {"version": self._version})
        return [
            Note(*self._range(found.get("fullRange") or found["range"]), kind, found["message"])
            for found in self._diagnostics
            for kind in [_SEVERITIES.get(found.get("severity", 1), "info")]
        ]

    async def goals_at(self, offset: int) -> list[str] | None:
        """Before the tactic that starts there."""
        reply = await self._ask("$/lean/plainGoal", self._place(offset))
        return list(reply["goals"]) if reply else None

    async def is_term(self, start: int, stop: int) -> bool:
        reply = await self._ask("$/lean/plainTermGoal", self._place(start))
        return bool(reply) and self._range(reply["range"]) == (start, stop)

    def _place(self, offset: int) -> dict[str, Any]:
        line, column = self._lines.position(offset)
        units = len(self._text[offset - column : offset].encode("utf-16-le")) // 2
        return {"textDocument": _DOCUMENT, "position": {"line": line, "character": units}}

    def _range(self, found: dict[str, dict[str, int]]) -> tuple[int, int]:
        def offset(line: int, character: int) -> int:
            start = self._lines.offset(line) if line else 0
            units = self._text[start : start + character].encode("utf-16-le")[: 2 * character]
            return min(start + len(units.decode("utf-16-le", "ignore")), len(self._text))

        return offset(**found["start"]), offset(**found["end"])

    def _send(self, method: str, params: object, **more: int) -> None:
        message = {"jsonrpc": "2.0", "method": method, "params": params, **more}
        body = json.dumps(message, ensure_ascii=False).encode()
        self._write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))

    async def _ask(self, method: str, params: object) -> Any:
        number = next(self._numbers)
        reply = self._waiting[number] = asyncio.get_running_loop().create_future()
        self._send(method, params, id=number)
        try:
            await asyncio.wait([reply, self._reader], return_when=asyncio.FIRST_COMPLETED)
        finally:
            del self._waiting[number]
        if not reply.done():
            raise await self._cause_of_death()
        return reply.result()

    async def _read(self, replies: asyncio.StreamReader) -> None:
        while message := await _next_message(replies):
            if message.get("method") == "textDocument/publishDiagnostics":
                self._diagnostics = message["params"]["diagnostics"]
            elif "method" not in message and (reply := self._waiting.get(message.get("id", -1))):
                reply.set_result(message.get("result"))


async def _next_message(replies: asyncio.StreamReader) -> dict[str, Any] | None:
    """None at the end of the stream, or at something that is not the protocol's."""
    try:
        head = await replies.readuntil(b"\r\n\r\n")
        return dict(json.loads(await replies.readexactly(int(head.split()[1]))))
    except (EOFError, ValueError, TypeError, IndexError, asyncio.LimitOverrunError):
        return None
