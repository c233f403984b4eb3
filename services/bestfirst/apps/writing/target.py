"""A file that a run writes proofs into, while its author may be editing it."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path

from bestfirst.apps.writing.journal import Journal
from bestfirst.apps.writing.merge import Change, applied, carried_over, changes, spans
from bestfirst.core.contracts.errors import BadRequestError
from bestfirst.core.contracts.wire import Diagnostic
from bestfirst.core.runtime.files import read_text, replace_text

# Gives Lean's messages on a text that stands in the file's place.
Messages = Callable[[str], list[Diagnostic]]
_EDITED = "It was edited during the search, where these proofs were to go."


class Target:
    def __init__(self, file: Path, text: str, journal: Journal, messages: Messages) -> None:
        self.file = file
        self.original = text  # that the job was given
        self.authors = text  # the author's latest text, without our proofs
        self.saved = text  # as we last saw or left the file
        self.result = text  # the original with all the proofs
        self.unsaved: list[Change] = []  # changes to the original that the file lacks
        self.why_unsaved: str | None = None
        self._journal = journal
        self._messages = messages

    @property
    def is_written(self) -> bool:
        return self.saved != self.authors

    @property
    def is_edited(self) -> bool:
        return self.authors != self.original

    def save(self, result: str) -> None:
        """Puts the result's proofs into the file, in place of those of an earlier call."""
        self.result, ours = result, changes(self.original, result)
        try:
            self._see_edits()
            fitting = self._fitting(ours) if self.is_edited else {each: each for each in ours}
            text = applied(self.authors, list(fitting.values()))
            self._write(text)
        except BadRequestError as error:
            self.unsaved, self.why_unsaved = ours, str(error)
            return
        self.unsaved = [change for change in ours if change not in fitting]
        self.why_unsaved = _EDITED if self.unsaved else None

    def put_back(self, why: str) -> None:
        """Takes our proofs out again, and keeps the author's edits."""
        self._see_edits()
        self._write(self.authors)
        self.unsaved, self.why_unsaved = changes(self.original, self.result), why

    def own_lines(self) -> list[range]:
        """Where our proofs stand in the file."""
        return list(spans(changes(self.authors, self.saved)).values())

    def _see_edits(self) -> None:
        now = read_text(self.file, exact=True)
        if now != self.saved:
            removals = carried_over(changes(self.saved, self.authors), self.saved, now)
            self.authors, self.saved = applied(now, list(removals.values())), now

    def _fitting(self, ours: list[Change]) -> dict[Change, Change]:
        """The changes that still hold after an edit: with them, Lean reports no further error."""
        fitting = carried_over(ours, self.original, self.authors)
        known = Counter(error.message for error in self._errors(self.authors)) if fitting else None
        while fitting:
            errors = self._errors(applied(self.authors, list(fitting.values())))
            surplus = Counter(error.message for error in errors) - (known or Counter())
            if not (new := [error.line for error in errors if error.message in surplus]):
                break
            places = spans(list(fitting.values()))
            del fitting[min(fitting, key=lambda own: _distance(places[fitting[own]], new))]
        return fitting

    def _errors(self, text: str) -> list[Diagnostic]:
        return [found for found in self._messages(text) if found.severity == "error"]

    def _write(self, text: str) -> None:
        if text == self.saved:
            return
        self._journal.record(self.file, self.authors, [self.saved, text])
        try:
            replace_text(self.file, self.saved, text)
            self.saved = text
        finally:
            if not self.is_written:
                self._journal.forget(self.file, self.authors)


def _distance(span: range, lines: list[int]) -> int:
    return min(max(span.start - line, line - span.stop + 1, 0) for line in lines)
