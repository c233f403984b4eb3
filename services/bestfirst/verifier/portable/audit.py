"""Compiles a text with the `lean` program, and audits what it declares.

The compile also prints the statements. A second process imports the result and lists the axioms,
and `leanchecker` replays the result through the kernel, where the toolchain has one.
"""

import json
import os
import re
import tempfile
import uuid
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from bestfirst.core.lean_text.commands import Declaration
from bestfirst.core.lean_text.tokens import Lines
from bestfirst.verifier.document import Document
from bestfirst.verifier.environment import Environment
from bestfirst.verifier.pool import Imports, Pool
from bestfirst.verifier.portable.reading import Text
from bestfirst.verifier.portable.server import Note
from bestfirst.verifier.process import CrashError

_MODULE = "BestfirstChecked"
_STATEMENT = "set_option pp.all true in set_option pp.proofs false in #check _root_.{}"
_AXIOMS = "set_option pp.fullNames true in #print axioms _root_.{}"
_LISTED = re.compile(r"'.*' (?:does not depend on any axioms|depends on axioms: \[(.*)\])\s*", re.S)
_STAMP = uuid.uuid4().hex[:12]


def listed_axioms(message: str) -> list[str] | None:
    """Of what `#print axioms` says."""
    found = _LISTED.fullmatch(message)
    return re.findall(r"[^\s,]+", re.sub(r"\.\{.*?\}", "", found[1] or "")) if found else None


@contextmanager
def _scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="bestfirst-check-") as folder:
        yield Path(folder).resolve()


@dataclass
class Audit:
    text: Text
    document: Document
    names: dict[int, list[str]]  # under which each audited command's declarations are known
    statements: dict[str, str]  # a name that is missing here, or in `axioms`, cannot be judged
    axioms: dict[str, list[str]] = field(default_factory=dict)
    kernel_error: str | None = None


@dataclass(frozen=True)
class Auditor:
    pool: Pool
    imports: Imports
    seconds: float  # for each process

    async def audit(self, source: str, commands: Collection[int] | None, *, whole: bool) -> Audit:
        """Of these commands, or of all. Unless `whole`, only the statements are read."""
        text = Text(source)
        chosen = range(len(text.commands)) if commands is None else commands
        audited, origins, names = _with_names(
            text, [at for at in chosen if at < len(text.commands)]
        )
        every = [name for own in names.values() for name in own]
        header = " ".join(self.imports.header.split("\n"))
        with _scratch() as folder:
            environment = self.imports.environment
            output = ["-o", f"{folder}/{_MODULE}.olean"] if whole else []
            start = f"{header}\n{audited}"
            notes, answers = await self._ask(environment, folder, start, _STATEMENT, every, *output)
            shift = len(header) + 1
            own = [
                note._replace(start=first, stop=max(origins.of(note.stop - shift) or 0, first))
                for note in notes
                if (first := origins.of(note.start - shift)) is not None
            ]
            audit = Audit(text, text.document(own), names, answers)
            if whole and not any(note.severity == "error" for note in notes):
                await self._judge(audit, folder, every)
            elif whole and not any(note.severity == "error" for note in own):
                audit.kernel_error = "its declarations cannot be audited"
        return audit

    async def _judge(self, audit: Audit, compiled: Path, names: list[str]) -> None:
        environment = self.imports.environment
        environment = replace(environment, lean_path=(compiled, *environment.lean_path))
        # This file has the same module name as the one that it imports, so it sees private names.
        with _scratch() as folder:
            _, answers = await self._ask(environment, folder, f"import {_MODULE}", _AXIOMS, names)
        audit.axioms = {
            n: found for n, text in answers.items() if (found := listed_axioms(text)) is not None
        }
        if environment.toolchain.has_leanchecker:
            status, output = await self.pool.run_to_end(
                replace(self.imports, environment=environment, program="leanchecker"),
                [_MODULE],
                self.seconds,
            )
            if status:
                audit.kernel_error = f"leanchecker rejects it: {output.strip()[-300:]}"

    async def _ask(
        self,
        environment: Environment,
        folder: Path,
        start: str,
        question: str,
        names: Sequence[str],
        *words: str,
    ) -> tuple[list[Note], dict[str, str]]:
        """Lean's messages on a text, and its answer to a question about each name after that."""
        text = start + "".join(f"\n{question.format(name)}" for name in names)
        (file := folder / f"{_MODULE}.lean").write_bytes(text.encode())
        imports = replace(self.imports, environment=environment, program="lean")
        arguments = ["--json", f"--root={folder}", *words, os.fspath(file)]
        status, output = await self.pool.run_to_end(imports, arguments, self.seconds, folder)
        notes, answers, lines, first = [], {}, Lines(text), start.count("\n") + 2
        for row in (json.loads(line) for line in output.split("\n") if line.startswith('{"')):
            begin, end = row["pos"], row.get("endPos") or row["pos"]
            severity = row["severity"].removesuffix("rmation")
            notes.append(Note(lines.offset(**begin), lines.offset(**end), severity, row["data"]))
            if begin["line"] >= first and severity == "info":
                answers[names[begin["line"] - first]] = row["data"]
        if status and not any(note.severity == "error" for note in notes):
            raise CrashError(f"Lean stopped unexpectedly. {output[-500:]}".strip())
        return notes, answers


@dataclass(frozen=True)
class _Origins:
    """Where the characters of an audited text come from."""

    added: list[tuple[int, int]]  # where something was put into the original, and its length
    length: int  # of the original

    def of(self, offset: int) -> int | None:
        for at, size in self.added:
            if offset < at:
                break
            if (offset := offset - size) < at:
                return None
        return max(offset, 0) if offset <= self.length + 1 else None


def _with_names(text: Text, commands: Sequence[int]) -> tuple[str, _Origins, dict[int, list[str]]]:
    """Before an example or an instance that has no name stands a copy of it that has one."""
    pieces, added, done, names = [], [], 0, {}
    for at in sorted(commands):
        command, own = text.commands[at], []
        for declaration in command.declarations:
            name = declaration.name or f"audited_{_STAMP}_{at}"
            own += [name, *(f"{name}.{helper}" for helper in declaration.helpers)]
            if declaration.name is None and command.keyword != "mutual":
                copy = text.body[command.start : command.own_start] + _copy(text, declaration, name)
                copy += "\n" + " " * command.tokens[0].column
                pieces += [text.body[done : command.start], copy]
                added.append((done := command.start, len(copy)))
        names[at] = own
    return "".join([*pieces, text.body[done:]]), _Origins(added, len(text.body)), names


def _copy(text: Text, declaration: Declaration, name: str) -> str:
    """Its signature starts in the same column, so its layout keeps its meaning."""
    last = declaration.tokens[-1]
    first = next(iter(declaration.tokens[declaration.signature_at :]), last)
    rest = text.body[first.start : last.stop]
    return f"noncomputable def _root_.{name}\n{' ' * first.column}{rest}"
