"""The output file: a row for each attempt at a problem, written as it finishes."""

import tempfile
import threading
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from bestfirst.core.contracts.errors import BadRequestError
from bestfirst.core.contracts.jobs import JobStatus, Setup, Usage


class Result(BaseModel):
    name: str
    id: str
    attempt: int
    split: str | None
    status: JobStatus
    proof: str | None
    counterexample: str | None
    detail: str | None
    sha256: str
    usage: Usage
    setup: Setup | None
    asked: dict[str, Any]  # the options that all rows of a file have in common
    result: str | None
    reason: str | None = None  # why its open holes were not proved
    warnings: list[str] = []

    @property
    def key(self) -> tuple[str, int, str]:
        return self.id, self.attempt, self.sha256


class Results:
    def __init__(self, path: Path, asked: dict[str, Any]) -> None:
        self._path = path
        self.asked = asked
        self._turn = threading.Lock()
        self.rows = {row.key: row for row in self._earlier()}
        if any(row.asked != asked for row in self.rows.values()):
            raise BadRequestError(f"{path} was made with other options. Choose another --out.")

    def keep_settled(self, wanted: set[tuple[str, int, str]]) -> None:
        """Those that are `wanted` and got no verdict are run again: their cause may be mended."""
        self.rows = {
            key: row
            for key, row in self.rows.items()
            if key not in wanted or row.status in (JobStatus.PROVED, JobStatus.NOT_PROVED)
        }
        if self._path.is_file():
            target = self._path.resolve()
            with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
                (draft := Path(scratch, target.name)).write_bytes(
                    b"".join(map(_line, self.rows.values()))
                )
                draft.replace(target)
        else:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._path.touch()

    def add(self, row: Result) -> None:
        with self._turn, self._path.open("ab") as file:
            file.write(_line(row))
            self.rows[row.key] = row

    def _earlier(self) -> list[Result]:
        if not self._path.is_file():
            return []
        rows, lines = [], self._path.read_text("utf-8-sig", errors="replace").split("\n")
        for number, line in enumerate(lines, 1):
            try:
                rows += [Result.model_validate_json(line)] if line.strip() else []
            except ValidationError as error:
                cut_off = error.errors()[0]["msg"].startswith("Invalid JSON: EOF")
                if not (cut_off and number == len(lines)):
                    place = f"{self._path}:{number}"
                    raise BadRequestError(
                        f"{place} is not a result. Choose another --out."
                    ) from None
        return rows


def _line(row: Result) -> bytes:
    return row.model_dump_json().encode() + b"\n"
