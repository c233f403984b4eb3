"""Reads the problem files that are in use: miniF2F's several forms, ProofNet, miniCTX and more."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from bestfirst.core.contracts.errors import BadRequestError
from bestfirst.core.contracts.wire import Text, Theorem, explain
from bestfirst.core.runtime.files import lean_files, read_text
from bestfirst.core.settings.secrets import sha256

_IMPORT = re.compile(r"^\s*(?:(?:public|meta)\s+)*import\s", re.MULTILINE)


class _Row(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    name: Text | None = Field(
        None, validation_alias=AliasChoices("name", "id", "problem_id", "theoremName", "full_name")
    )
    split: Text | None = None
    header: Text | None = None
    statement: Text | None = Field(
        None, validation_alias=AliasChoices("source", "formal_statement", "statement")
    )
    lean4_code: Text | None = None
    context: Text | None = Field(None, alias="srcContext")
    in_context: Text | None = Field(None, alias="theoremStatement")


class _Plan(BaseModel):
    plan: list[Text]


@dataclass(frozen=True)
class Problem:
    id: str  # its name, with `#2` and so on where that has come before
    name: str
    split: str | None
    fields: dict[str, Any]  # of its request

    @property
    def sha256(self) -> str:
        """Copies of a benchmark differ."""
        return sha256(self.fields.get("source") or json.dumps(self.fields, sort_keys=True))


@dataclass
class Problems:
    found: list[Problem] = field(default_factory=list)
    complaints: list[str] = field(default_factory=list)


def read_problems(path: Path, header: str, *, every_file: bool = False) -> Problems:
    """Of a folder, only the files with a `sorry`, unless `every_file` counts."""
    problems, seen, taken = Problems(), Counter[str](), set[str]()
    for place, entry in _entries(path, every_file=every_file):
        try:
            data = entry if isinstance(entry, dict) else _object(entry)
            row = _Row.model_validate(data)
            fields = _fields(row, data, header)
        except ValidationError as error:
            problems.complaints.append(f"{place}: {explain(error.errors())}")
        except (ValueError, RecursionError) as error:
            problems.complaints.append(f"{place}: {error}")
        else:
            name = label = row.name or f"row {len(problems.found) + 1}"
            while label in taken:
                seen[name] += 1
                label = f"{name}#{seen[name] + 1}"
            taken.add(label)
            problems.found.append(Problem(label, name, row.split, fields))
    return problems


def read_plans(path: Path) -> dict[str, list[str]]:
    try:
        plans = TypeAdapter(dict[str, _Plan]).validate_json(read_text(path))
    except ValidationError as error:
        raise BadRequestError(f"{path}: {explain(error.errors())}") from None
    return {name: entry.plan for name, entry in plans.items()}


def _entries(path: Path, *, every_file: bool) -> Iterator[tuple[str, Any]]:
    """Each row's place, and its object or its line."""
    if path.is_dir() or path.suffix == ".lean":
        for file in lean_files(path) if path.is_dir() else [path]:
            if "sorry" in (text := read_text(file)) or file == path or every_file:
                name = file.relative_to(path if path.is_dir() else path.parent).with_suffix("")
                yield (
                    str(file),
                    {"name": name.as_posix(), "split": file.parent.name, "source": text},
                )
        return
    text = read_text(path)
    try:
        whole = json.loads(text)
    except (ValueError, RecursionError):
        lines = enumerate(text.split("\n"), 1)
        yield from ((f"{path}:{number}", line) for number, line in lines if line.strip())
        return
    values = list(whole.values()) if isinstance(whole, dict) else []
    if values and all(isinstance(value, dict) and "plan" in value for value in values):
        raise BadRequestError(f"{path} holds plans. Give it as --plans, with their problems' file.")
    for number, item in enumerate(whole if isinstance(whole, list) else [whole], 1):
        yield f"{path}: row {number}", json.dumps(item)


def _object(line: str) -> dict[str, Any]:
    try:
        data = json.loads(line)
    except json.JSONDecodeError as error:
        raise ValueError(f"not JSON at column {error.colno}: {error.msg}") from None
    if not isinstance(data, dict):
        raise ValueError("not a JSON object")
    return data


def _fields(row: _Row, data: dict[str, Any], header: str) -> dict[str, Any]:
    if row.in_context:
        source = _headed(f"{row.context or ''}\n{row.in_context}".rstrip(), row.header or header)
        return {"source": source, "only": [source.count("\n") + 1]}
    texts = [text for text in (row.statement, row.lean4_code) if text and text.strip()]
    if texts:
        return {
            "source": _headed(next(filter(_IMPORT.search, texts), texts[0]), row.header or header)
        }
    if "file_path" in data:
        named = {name: data.get(name) for name in Theorem.model_fields}
        return {"theorem": Theorem.model_validate(named).model_dump()}
    raise ValueError(
        "it has no source, formal_statement, statement, lean4_code, theoremStatement or file_path"
    )


def _headed(text: str, header: str) -> str:
    return f"{header.rstrip()}\n\n{text}" if header and not _IMPORT.search(text) else text
