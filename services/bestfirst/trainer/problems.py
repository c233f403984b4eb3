"""Theorems to practise on, from a folder of Lean files or from a file of rows."""

import tomllib
from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel, ValidationError

from bestfirst.core.contracts.errors import BadRequestError
from bestfirst.core.lean_text.theorems import theorems_of
from bestfirst.core.lean_text.tokens import normalised
from bestfirst.core.runtime.files import lean_files, read_text
from bestfirst.trainer.corpus import Problem

UNSEEN: dict[str, list[str]] = tomllib.loads(
    Path(__file__).with_name("unseen.toml").read_text(encoding="utf-8")
)


class _Row(BaseModel):
    name: str  # its module, a colon, and anything
    source: str


def problems_in(path: Path, environment: str | None, most_chars: int) -> list[Problem]:
    """Those with a tactic proof, in the first `most_chars` of their file."""
    if path.is_dir():
        files = ((_module(file), normalised(read_text(file))) for file in lean_files(path))
        found = [each for name, text in files for each in _theorems(name, text, environment)]
    else:
        found = [_last_theorem(row, environment) for row in _rows(path)]
    return [problem for problem in found if problem.end <= most_chars]


def _module(file: Path) -> str:
    """Its folders count from the first whose name is no Lean name, or that has a lakefile."""
    parts = [file.stem]
    for folder in file.resolve().parents:
        if not folder.name[:1].isupper() or any(folder.glob("lakefile.*")):
            break
        parts.insert(0, folder.name)
    return ".".join(parts)


def _theorems(module: str, text: str, environment: str | None) -> Iterator[Problem]:
    line, counted = 1, 0
    for theorem in theorems_of(text):
        line, counted = line + text.count("\n", counted, theorem.value_start), theorem.value_start
        if theorem.stands_alone and theorem.proof.split()[0] == "by":
            yield Problem(f"{module}:{theorem.name}", line, text, theorem.value_start, environment)


def _rows(file: Path) -> Iterator[_Row]:
    for number, line in enumerate(read_text(file).split("\n"), 1):
        try:
            yield from [_Row.model_validate_json(line)] if line.strip() else ()
        except ValidationError:
            raise BadRequestError(
                f"{file}:{number}: A row needs a `name` and a `source`."
            ) from None


def _last_theorem(row: _Row, environment: str | None) -> Problem:
    text = normalised(row.source)
    if (end := text.rfind(":=", 0, text.rfind("sorry"))) < 0 or "sorry" not in text:
        raise BadRequestError(f"The row {row.name} does not end in `:= by sorry`.")
    return Problem(row.name, text.count("\n", 0, end) + 1, text, end, environment)
