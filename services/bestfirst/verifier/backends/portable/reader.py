"""The process that runs `Reader.lean` on the user's own Lean, and the form of its replies."""

import asyncio
import json
import subprocess
import tempfile
import threading
import uuid
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, Self

from cachetools import cached
from pydantic import BaseModel, TypeAdapter

from bestfirst.core.contracts.errors import UnavailableError
from bestfirst.core.runtime.files import write_durably
from bestfirst.core.settings.secrets import sha256
from bestfirst.verifier.processes.process import LeanProcess, RefusedError
from bestfirst.verifier.project.environment import Environment
from bestfirst.verifier.toolchain.find import Toolchain
from bestfirst.verifier.toolchain.sandbox import Sandbox

_SCRIPT = Path(__file__).with_name("Reader.lean")
_MODULE = "BestfirstReader"
_COMPILE_SECONDS = 600
_UNSAFE = ("Lean.Parser.Command.unsafe", "Lean.Parser.Term.unsafe")
_NO_LIMIT_SECONDS = 86400  # the caller's clock is the limit
_SHOWN_CHARS = 500

Position = tuple[int, int]  # a line and a column
Range = tuple[Position, Position] | None  # None for syntax that has no token
Message = tuple[Position, Position, str, str]  # with its severity and its text


class Constant(NamedTuple):
    name: str
    has_sorry: bool
    uses: list[str]  # the file's own constants in its type and its value
    axioms: list[tuple[str, bool]]  # if audited: each with whether the file declares it


class Report(BaseModel):
    """What Lean makes of one command."""

    span: Range
    nodes: list[tuple[str, Range, list[Range]]]  # each with its kind and its parts
    refused: Range
    syntax_errors: list[Message]  # also those in the text that the parser skipped before it
    notes: list[Message]
    constants: list[Constant]  # all that it adds, generated ones and examples included
    named: list[tuple[str, Range, list[tuple[str, str]]]]  # those written, with their statements
    unbound: list[tuple[str, Range]]  # uses of implicit variables that no text binds
    rejected: str | None


_REPORTS = TypeAdapter(list[Report])


def scratch_folder() -> tempfile.TemporaryDirectory[str]:
    """Its path has no link in it, as the sandbox needs."""
    return tempfile.TemporaryDirectory(
        prefix="bestfirst-lean-", dir=Path(tempfile.gettempdir()).resolve()
    )


@cached({}, condition=threading.Condition())
def _kept(toolchain: Toolchain, sandbox: Sandbox, folder: Path | None) -> bytes:
    """The script as an `.olean` file. Lean takes seconds to elaborate it, so that is done once."""
    if folder is None:
        return _compiled(toolchain, sandbox)
    digest = sha256(f"{toolchain.prefix} {toolchain.commit} {_SCRIPT.read_text('utf-8')}")
    file = folder / f"{digest[:16]}.olean"
    with suppress(FileNotFoundError):
        return file.read_bytes()
    compiled = _compiled(toolchain, sandbox)
    with suppress(OSError):  # the cache may be read-only, as in an image
        folder.mkdir(parents=True, exist_ok=True)
        write_durably(draft := folder / uuid.uuid4().hex, compiled)
        draft.replace(file)
    return compiled


def _compiled(toolchain: Toolchain, sandbox: Sandbox) -> bytes:
    environment = Environment(toolchain, None, sandbox)
    with scratch_folder() as name:
        source = Path(name) / f"{_MODULE}.lean"
        source.write_bytes(_SCRIPT.read_bytes())
        output = source.with_suffix(".olean")
        words = [f"--root={source.parent}", "-o", str(output), str(source)]
        try:
            subprocess.run(
                environment.command("lean", *words, writable=source.parent),
                env=environment.variables,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                check=True,
                timeout=_COMPILE_SECONDS,
            )
        except (subprocess.SubprocessError, OSError) as error:
            said = (getattr(error, "stdout", None) or b"").decode(errors="replace") or str(error)
            raise UnavailableError(
                f"The portable backend cannot compile its reader with Lean {toolchain.version}, so "
                f"it cannot tell where a file's commands end. {said[:_SHOWN_CHARS]}"
            ) from None
        return output.read_bytes()


class Reader(LeanProcess):
    _mark: bytes  # begins each reply, since a file's code can print too
    _scratch: tempfile.TemporaryDirectory[str]  # holds the script until Lean has loaded it

    @classmethod
    async def start_in(cls, environment: Environment, memory_mb: int) -> Self:
        """The project's options are for the files that it reads, and not for the script."""
        mark = uuid.uuid4().hex
        # Only Lean knows an option's type. It rejects the spelling that does not fit.
        settings = [
            f"set_option {name.removeprefix('weak.')} {spelling}"
            for name, value in environment.options
            for spelling in (value, json.dumps(value, ensure_ascii=False))
        ]
        kept = environment.links and environment.links.with_name("readers")
        compiled = await asyncio.to_thread(_kept, environment.toolchain, environment.sandbox, kept)
        scratch = scratch_folder()
        folder = Path(scratch.name)
        (folder / f"{_MODULE}.olean").write_bytes(compiled)
        (main := folder / "main.lean").write_text(f"import {_MODULE}\n")
        own = replace(environment, options=(), lean_path=(*environment.lean_path, folder))
        words = ["--run", str(main), mark, environment.module, *settings]
        reader = await cls.start(own, "lean", memory_mb, arguments=words)
        reader._mark, reader._scratch = mark.encode(), scratch
        return reader

    async def load(self, header: str) -> None:
        notes = await self._ask(" ".join(header.split("\n")))
        self._scratch.cleanup()
        if errors := [text for *_, severity, text in notes if severity == "error"]:
            raise RefusedError(errors[0])

    async def _own(self) -> None:
        await super()._own()
        self._scratch.cleanup()

    async def read(
        self,
        text: str,
        kinds: Collection[str],
        audited: Collection[int] | None,
        refuses_unsafe: bool,
    ) -> list[Report]:
        request = {
            "text": text,
            "kinds": list(kinds),
            "audited": None if audited is None else list(audited),
            "refused": _UNSAFE if refuses_unsafe else (),
        }
        return _REPORTS.validate_python(await self._ask(json.dumps(request, ensure_ascii=False)))

    async def _ask(self, line: str) -> Any:
        return await self.call({"op": "read", "line": line}, _NO_LIMIT_SECONDS)

    async def _exchange(self, request: dict[str, Any], emit: Callable[[Any], None]) -> Any:
        self._requests.write(f"{request['line']}\n".encode())
        while line := await self._replies.readline():
            if line.startswith(self._mark) and line.endswith(b"\n"):
                self.busy = False
                return json.loads(line.removeprefix(self._mark))
        raise await self._cause_of_death()

    def _record(self, op: str, seconds: float) -> None:
        """Its time is counted as part of the request that it serves."""
