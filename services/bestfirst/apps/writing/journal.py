"""Keeps the text that each run has replaced, for `bestfirst undo`.

A run is a folder named by its time. It has one JSON file for each file that the run wrote.
"""

import os
import shutil
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_state_path
from pydantic import BaseModel, ValidationError

from bestfirst.core.contracts.errors import BadRequestError
from bestfirst.core.runtime.files import read_text, replace_text, write_durably
from bestfirst.core.runtime.projects import OWN_FOLDER
from bestfirst.core.settings.secrets import sha256

_KEPT_RUNS = 200


class Entry(BaseModel):
    path: str  # from the project's root, or absolute outside a project
    before: str
    after: list[str]  # the texts that the file may have: a run can be killed between two writes


def _folder(project: Path | None) -> Path:
    return (project / OWN_FOLDER if project else user_state_path("bestfirst")) / "undo"


class Journal:
    """One run's record. It leaves no trace until the run writes."""

    def __init__(self, project: Path | None) -> None:
        self._project = project
        self._texts: dict[Path, tuple[str, set[str]]] = {}  # the first, and those written
        self._run = _folder(project) / f"{time.time_ns()}-{os.getpid()}"

    def record(self, file: Path, before: str, after: list[str]) -> None:
        """Goes before the write, so that the old text is on disk when the file loses it.

        A second write to a file keeps the text from before the first, unless that has been edited.
        """
        first, written = self._texts.get(file, (before, set()))
        before = first if before in written else before
        self._texts[file] = before, {*written, *after} if before == first else set(after)
        if not self._run.is_dir():
            self._run.mkdir(mode=0o700, parents=True)
            for old in sorted(self._run.parent.iterdir())[:-_KEPT_RUNS]:
                shutil.rmtree(old, ignore_errors=True)
        path = file.relative_to(self._project) if self._project else file
        entry = Entry(path=str(path), before=before, after=after)
        write_durably(draft := self._run / "draft", entry.model_dump_json().encode())
        draft.replace(self._file(file))

    def forget(self, file: Path, text: str) -> None:
        """For a file that has this text again, if that is the one from before the run."""
        if self._texts.get(file, (text,))[0] != text:
            return
        self._file(file).unlink(missing_ok=True)
        with suppress(OSError):
            self._run.rmdir()

    def _file(self, file: Path) -> Path:
        return self._run / f"{sha256(ascii(file))[:16]}.json"


@dataclass(frozen=True)
class Undone:
    file: Path
    removed: str  # the text that it had until now
    restored: str
    refusal: str | None = None


def undo(project: Path | None, within: Path) -> list[Undone]:
    """Takes back the last run. Outside projects, that is the last one that wrote `within`."""
    for run in sorted(_folder(project).glob("*"), reverse=True):
        entries = {stored: _read(stored) for stored in sorted(run.glob("*.json"))}
        if project is None:
            entries = {s: e for s, e in entries.items() if Path(e.path).is_relative_to(within)}
        if entries:
            return [_restore(project or Path(), entry, stored) for stored, entry in entries.items()]
    return []


def _read(stored: Path) -> Entry:
    try:
        return Entry.model_validate_json(stored.read_bytes())
    except ValidationError:
        raise BadRequestError(f"{stored} is damaged. Delete it, and undo again.") from None


def _restore(root: Path, entry: Entry, stored: Path) -> Undone:
    """A file that cannot be restored stays as it is, and its old text is put beside the journal."""
    file, now, refusal = root / entry.path, "", None
    try:
        if (now := read_text(file, exact=True)) not in (entry.before, *entry.after):
            raise BadRequestError(f"{file} has changed since.")
        if now != entry.before:
            replace_text(file, now, entry.before)
    except BadRequestError as error:
        write_durably(copy := stored.with_suffix(".lean"), entry.before.encode())
        refusal = f"{error} Its text from before that run is in {copy}"
    stored.unlink()
    with suppress(OSError):
        stored.parent.rmdir()
    return Undone(file, now, entry.before, refusal)
