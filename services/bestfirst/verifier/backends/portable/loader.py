"""Opens a source in the language server, and finds the names that `autoImplicit` has bound."""

import re
from dataclasses import replace

from bestfirst.core.contracts.verifier import Source
from bestfirst.core.contracts.wire import Diagnostic
from bestfirst.verifier.backends.loader import Loader
from bestfirst.verifier.document.auto_bound import NUMBER_SETS, AutoBound
from bestfirst.verifier.document.document import BOM, Document
from bestfirst.verifier.document.headers import Header, header_by_layout
from bestfirst.verifier.processes.imports import Imports

_UNKNOWN_NAME = re.compile(r"[Uu]nknown identifier [`']([^\s.]+)[`']")
_AUTO_IMPLICIT_ON = re.compile(r"(set_option\s+autoImplicit\s+)true")


class PortableLoader(Loader):
    program = "server"

    async def header(self, source: Source) -> Header:
        return header_by_layout(source.text)

    async def _read(self, imports: Imports, source: Source) -> Document:
        document = await self._elaborate(imports, source)
        if await self._lacks_number_set(source):
            for line, name in await self.auto_bound(source, document.diagnostics):
                above = [each for each in document.commands if each.first_line <= line]
                for command in above[-1:]:
                    command.auto_bound = list(dict.fromkeys([*command.auto_bound, name]))
        return document

    async def auto_bound(self, source: Source, known: list[Diagnostic]) -> list[AutoBound]:
        """Finds the names that Lean misses only with `autoImplicit` off.

        `known` has its messages on the text as it is.
        """
        imports, header = await self.imports(source), await self.header(source)
        strict = _AUTO_IMPLICIT_ON.sub(r"\1false", source.text.removeprefix(BOM))
        is_off = ("autoImplicit", "false") in imports.environment.options
        if is_off and not _AUTO_IMPLICIT_ON.search(source.text):
            return []
        lines, last_import = strict.split("\n"), max((i.line for i in header.imports), default=0)
        lines.insert(last_import, "set_option autoImplicit false")
        strictly = replace(source, text="\n".join(lines))
        document = await self._elaborate(imports, strictly)
        # A declaration that fails only now is missing for those after it.
        declared = {name.rpartition(".")[2] for each in document.commands for name in each.names}
        excused = declared | {name for _, name in _unknown_names(known)}
        found = _unknown_names(document.diagnostics)
        return [AutoBound(line - 1, name) for line, name in found if name not in excused]

    async def _lacks_number_set(self, source: Source) -> bool:
        """Whether the text has `ℕ` or its kin, and its imports do not declare that."""
        if not (written := [name for name in NUMBER_SETS if name in source.text]):
            return False
        imports = await self.imports(source)
        trial = replace(source, text="".join(f"#check {name}\n" for name in written))
        document = await self._elaborate(imports, trial)
        return any(command.failures for command in document.commands)


def _unknown_names(diagnostics: list[Diagnostic]) -> list[tuple[int, str]]:
    errors = [each for each in diagnostics if each.severity == "error"]
    return [(e.line, found[1]) for e in errors if (found := _UNKNOWN_NAME.search(e.message))]
