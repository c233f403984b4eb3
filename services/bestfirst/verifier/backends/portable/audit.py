"""Audits a text in fresh processes.

A `Reader` lists what each command declares, with its statement and its axioms. Then the `lean`
program compiles the text, and `leanchecker` replays the result, where the toolchain has one.
"""

import os
import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

from bestfirst.verifier.backends.portable.reader import scratch_folder
from bestfirst.verifier.backends.portable.reading import document_of
from bestfirst.verifier.backends.portable.text import Text
from bestfirst.verifier.document.document import Document
from bestfirst.verifier.processes.imports import Imports
from bestfirst.verifier.processes.pool import Pool

_MODULE = "BestfirstChecked"
_LISTED = re.compile(r"'.*' (?:does not depend on any axioms|depends on axioms: \[(.*)\])\s*", re.S)


def listed_axioms(message: str) -> list[str] | None:
    """Of what `#print axioms` says."""
    found = _LISTED.fullmatch(message)
    return re.findall(r"[^\s,]+", re.sub(r"\.\{.*?\}", "", found[1] or "")) if found else None


@dataclass(frozen=True)
class Audit:
    text: Text
    document: Document
    submitted: Text | None
    kernel_error: str | None


@dataclass(frozen=True)
class Auditor:
    pool: Pool
    imports: Imports
    seconds: float  # for each pass over a text
    trusts_code: bool

    async def audit(
        self, source: str, commands: Collection[int] | None, submitted: str | None = None
    ) -> Audit:
        """Of these commands, or of all. The `submitted` text gives statements to compare with."""
        options = {"audited": commands, "refuses_unsafe": not self.trusts_code}
        async with self.pool.fresh(self.imports) as process:
            texts: list[Text] = [
                await process.call(
                    {"op": "describe", "text": each, "options": options}, self.seconds
                )
                for each in (source, submitted)
                if each is not None
            ]
        document = document_of(text := texts[0])
        error = await self._replay(text, document, commands)
        return Audit(text, document, texts[1] if texts[1:] else None, error)

    async def _replay(
        self, text: Text, document: Document, audited: Collection[int] | None
    ) -> str | None:
        """Lean compiles no file that has an error, so the text is cut before its first one."""
        failed = next((at for at, each in enumerate(document.commands) if each.failures), None)
        if failed is not None and (not audited or failed <= max(audited)):
            error = document.commands[failed].failures[0]
            return f"the portable check needs a file that compiles, and {error.summary}"
        body = text.body if failed is None else text.body[: text.commands[failed - 1].stop]
        with scratch_folder() as name:
            folder = Path(name)
            file = folder / f"{_MODULE}.lean"
            file.write_bytes(f"{self.imports.header}\n{body}".encode())
            words = [f"--root={folder}", "-o", f"{folder}/{_MODULE}.olean", os.fspath(file)]
            lean = replace(self.imports, program="lean")
            status, output = await self.pool.run_to_end(lean, words, self.seconds, folder)
            if status:
                return f"`lean` rejects it: {output.replace(f'{file}:', '').strip()[-300:]}"
            return await self._leanchecker(folder)

    async def _leanchecker(self, compiled: Path) -> str | None:
        environment = self.imports.environment
        if not environment.toolchain.has_leanchecker:
            return None
        environment = replace(environment, lean_path=(compiled, *environment.lean_path))
        checker = replace(self.imports, environment=environment, program="leanchecker")
        status, output = await self.pool.run_to_end(checker, [_MODULE], self.seconds)
        return f"leanchecker rejects it: {output.strip()[-300:]}" if status else None
