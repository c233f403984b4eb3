"""The source files of an environment's modules."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from bestfirst.core.lean_text.commands import imported_modules
from bestfirst.verifier.project.environment import Environment

_MOST_CHARS = 400_000  # of the imports' sources that one file learns from
_MOST_MODULES = 200
_HEADER_CHARS = 8000


def source_of(environment: Environment, module: Sequence[str]) -> Path | None:
    """In the package that built it. The name comes from a user, and must not act as a path."""
    if not all(part.replace("'", "").isidentifier() for part in module):
        return None
    packages = [
        p.parent
        for folder in environment.lean_path
        for p in folder.parents[:4]
        if p.name == ".lake"
    ]
    files = (
        root.joinpath(*module).with_suffix(".lean")
        for root in (*packages, environment.toolchain.sources)
    )
    return next((file for file in files if file.is_file()), None)


def imported_sources(environment: Environment, header: str) -> list[str]:
    """The direct imports, and the project's own modules below those, the nearest first.

    None of them can depend on the file that has this header.
    """
    texts: list[str] = []
    names, room = [*_imports(header)], _MOST_CHARS
    direct = set(names)
    for name in names:
        file = source_of(environment, name.split("."))
        if file and (name in direct or _is_own(environment, file)) and len(texts) < _MOST_MODULES:
            text = _read(file, file.stat().st_mtime_ns)
            if len(text) <= room:
                texts.append(text)
                room -= len(text)
            names += [each for each in _imports(text[:_HEADER_CHARS]) if each not in names]
    return texts


def _is_own(environment: Environment, file: Path) -> bool:
    project = environment.project
    return bool(
        project and file.is_relative_to(project) and ".lake" not in file.relative_to(project).parts
    )


@lru_cache(4 * _MOST_MODULES)
def _read(file: Path, _changed: int) -> str:
    return file.read_text(encoding="utf-8-sig", errors="replace")


@lru_cache(4 * _MOST_MODULES)
def _imports(header: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(reversed(imported_modules(header))))
