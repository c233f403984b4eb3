"""Which of a project's files import which."""

import re
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from bestfirst.core.contracts.errors import BadRequestError
from bestfirst.core.runtime.files import lean_files

_COMMENT = re.compile(r"--[^\n]*|/-.*?-/", re.DOTALL)
_HEADER = re.compile(
    r"\s*(?:module\s+)?(?:prelude\s+)?((?:(?:public\s+|meta\s+)*import\s+(?:all\s+)?(?:«[^»]*»|[^\s«])+\s*)*)"
)
_MODULE = re.compile(r"import\s+(?:all\s+)?((?:«[^»]*»|[^\s«])+)")


class ImportGraph:
    """It only orders the work. Lake decides what is built."""

    def __init__(self, project: Path) -> None:
        files = lean_files(project)
        # A library's sources may be in any folder. The shortest path that fits is the likeliest.
        by_module: dict[tuple[str, ...], Path] = {}
        for file in sorted(files, key=lambda file: -len(file.parts)):
            parts = file.relative_to(project).with_suffix("").parts
            by_module |= {parts[start:]: file for start in range(len(parts))}
        self._imports = {
            file: {by_module[name] for name in _imported(file) if name in by_module} - {file}
            for file in files
        }

    def in_order(self, files: list[Path]) -> list[Path]:
        """Each after those that it imports."""
        try:
            order = [*TopologicalSorter(self._imports).static_order(), *files]
        except CycleError as error:
            circle = " → ".join(file.name for file in error.args[1])
            raise BadRequestError(f"These files import each other: {circle}") from None
        wanted = set(files)
        return [file for file in dict.fromkeys(order) if file in wanted]

    def below(self, file: Path) -> set[Path]:
        """All that it imports, directly or not."""
        found: set[Path] = set()
        pending = [file]
        while pending:
            new = self._imports.get(pending.pop(), set()) - found
            found |= new
            pending += new
        return found


def _imported(file: Path) -> list[tuple[str, ...]]:
    text = _COMMENT.sub(" ", file.read_text(encoding="utf-8-sig", errors="replace"))
    header = _HEADER.match(text)
    names = _MODULE.findall(header[1]) if header else []
    return [tuple(a or b for a, b in re.findall(r"«([^»]*)»|([^.«]+)", name)) for name in names]
