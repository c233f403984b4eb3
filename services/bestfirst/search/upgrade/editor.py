"""Tries proposals on all of a file's commands at once, and keeps those that Lean accepts."""

from collections import Counter
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import replace

from bestfirst.core.contracts.jobs import Edit
from bestfirst.core.contracts.verifier import Source, Verifier
from bestfirst.core.contracts.wire import Diagnostic
from bestfirst.search.upgrade import declarations, names
from bestfirst.search.upgrade.file import Command, File, Proposal, Replacement

_MOST_PASSES = 12  # an edit can uncover the next error
_MOST_TRIALS = 8  # for one command, in a pass

Propose = Callable[[File, Command], Awaitable[list[Proposal]]]


class Editor:
    """`source` is always a text that has only accepted `edits`."""

    def __init__(self, verifier: Verifier, source: Source, renamed: Mapping[str, str]) -> None:
        self._verifier = verifier
        self._renamed = dict(renamed)
        self._refused: set[tuple[str, tuple[str, ...]]] = set()
        self.source = source
        self.edits: list[Edit] = []

    async def upgrade(self, only: Sequence[int | str]) -> None:
        """An option is tried only where nothing else is left to try, since errors spread."""

        def chosen(propose: Propose) -> Propose:
            async def for_chosen(file: File, command: Command) -> list[Proposal]:
                return await propose(file, command) if _is_chosen(command, only) else []

            return for_chosen

        for _ in range(_MOST_PASSES):
            file = await self._read(self.source.text)
            if not (
                await self._pass(file, chosen(self._mends))
                or await self._pass(file, chosen(_option))
            ):
                return

    async def options_for(self, commands: Sequence[int]) -> dict[int, str]:
        """The line that makes each of these commands compile, by their index, if one does."""
        file = await self._read(self.source.text)
        queues = {at: list(declarations.options(file, file.commands[at])) for at in commands}
        accepted = await self._accepted(file, queues)
        self._keep(file, accepted)
        return {at: file.with_line_ends(each.replacements[0].text) for at, each in accepted.items()}

    async def _mends(self, file: File, command: Command) -> list[Proposal]:
        return [
            *declarations.duplicate(file, command),
            *declarations.old_measure(file, command),
            *names.removed(file, command),
            *await names.ambiguous(file, command, self._outside_core),
            *names.uses_of_renamed(command, self._renamed),
            *names.deprecated(file, command),
            *declarations.attribute(command),
        ]

    async def _pass(self, file: File, propose: Propose) -> bool:
        queues = {at: await propose(file, command) for at, command in enumerate(file.commands)}
        accepted = await self._accepted(file, queues)
        self._keep(file, accepted)
        return bool(accepted)

    async def _accepted(
        self, file: File, queues: Mapping[int, list[Proposal]]
    ) -> dict[int, Proposal]:
        """Each round compiles the file once, with every open command's next proposal."""
        accepted: dict[int, Proposal] = {}
        queues = {
            at: [each for each in queue if _key(file, at, each) not in self._refused]
            for at, queue in queues.items()
        }
        for turn in range(_MOST_TRIALS):
            tried = {at: q[turn] for at, q in queues.items() if q[turn:] and at not in accepted}
            if not (tried := _apart(tried)):
                break
            end = max(file.commands[at].stop for at in tried)  # what follows has no bearing on them
            made = [r for each in tried.values() for r in each.trial or each.replacements]
            made += [r for each in accepted.values() for r in each.replacements if r.stop <= end]
            end = max(end, *(each.stop for each in made))
            after = await self._read(
                file.with_replacements([*made, Replacement(end, len(file.text), "\n")])
            )
            for at, proposal in tried.items():
                if _holds(file, file.commands[at], proposal, after, made):
                    accepted[at] = proposal
                else:
                    self._refused.add(_key(file, at, proposal))
        return accepted

    def _keep(self, file: File, accepted: Mapping[int, Proposal]) -> None:
        made = [each for proposal in accepted.values() for each in proposal.replacements]
        text = file.with_replacements(made)

        def line_after(place: int) -> int:
            return text.removeprefix("\ufeff").count("\n", 0, file.moved(place, made)) + 1

        for edit in self.edits:
            edit.line = line_after(file.lines.offset(edit.line))
        for at, proposal in accepted.items():
            self._renamed |= dict([proposal.renames] if proposal.renames else [])
            self.edits += [
                _described(file, file.commands[at], proposal, each, line_after(each.start))
                for each in proposal.replacements
            ]
        self.edits.sort(key=lambda edit: edit.line)
        self.source = replace(self.source, text=text)

    async def _read(self, text: str) -> File:
        return File(text, await self._verifier.open(replace(self.source, text=text)))

    async def _outside_core(self, lines: Sequence[str]) -> list[str]:
        file = await self._read("\n".join(["import Std", *lines]))
        failed = {error.line for command in file.commands for error in command.errors}
        return [line for number, line in enumerate(lines, 2) if number in failed]


async def _option(file: File, command: Command) -> list[Proposal]:
    """Repair has not had its turn at a broken proof yet. No option brings a name back."""
    errors = file.errors_outside_proofs(command)
    is_hopeless = any("nknown" in each.message or "declared" in each.message for each in errors)
    if not errors or is_hopeless or command.opened.rests_on_error:
        return []
    return list(declarations.options(file, command))


def _is_chosen(command: Command, only: Sequence[int | str]) -> bool:
    opened = command.opened
    return not only or any(
        opened.line <= choice <= opened.end_line
        if isinstance(choice, int)
        else any(f".{name}".endswith(f".{choice}") for name in opened.names)
        for choice in only
    )


def _key(file: File, at: int, proposal: Proposal) -> tuple[str, tuple[str, ...]]:
    """With the errors, since a proposal may have failed for a cause that is gone now."""
    command = file.commands[at]
    changes = (f"{r.start - command.start} {r.text}" for r in proposal.replacements)
    errors = (error.message for error in command.errors)
    return file.text[command.start : command.stop], (*changes, *errors)


def _apart(proposals: Mapping[int, Proposal]) -> dict[int, Proposal]:
    """Two commands on one line could have proposals that overlap."""
    kept, end = {}, 0
    for at, proposal in sorted(proposals.items()):
        spans = (*proposal.replacements, *proposal.trial)
        if min(each.start for each in spans) >= end:
            kept[at], end = proposal, max(each.stop for each in spans)
    return kept


def _holds(
    file: File, command: Command, proposal: Proposal, after: File, made: Sequence[Replacement]
) -> bool:
    """The messages that it should cure are gone, and no error stands where it made a change."""
    own = proposal.trial or proposal.replacements
    start, stop = file.moved(command.start, made), file.moved(command.stop + 1, made)
    now = [m for each in after.commands if start <= each.start < stop for m in each.messages]
    errors = [each for each in now if each.severity == "error"]
    if not any(start <= each.start < stop and each.opened.parses for each in after.commands):
        return False
    if errors and not (proposal.cures and command.errors):
        return False
    for each in own:
        first = file.moved(each.start, made)
        if any(first <= after.place(error) < first + len(each.text) for error in errors):
            return False
    left = _counted(command.messages) - _counted(proposal.cures)
    return all(_counted(now)[each.message] <= left[each.message] for each in proposal.cures)


def _counted(messages: Sequence[Diagnostic]) -> Counter[str]:
    return Counter(each.message for each in messages)


def _described(
    file: File, command: Command, proposal: Proposal, made: Replacement, line: int
) -> Edit:
    is_term = proposal.kind in ("deprecation", "removed name", "ambiguity")
    return Edit(
        kind=proposal.kind,
        line=line,
        old=file.text[made.start : made.stop].strip(),
        new=made.text.strip(),
        reason=made.reason,
        declaration=next(iter(command.opened.names), command.name.text if command.name else None),
        changes_statement=bool(
            is_term and command.keyword and (command.proof is None or made.start < command.proof)
        ),
        renames=proposal.renames,
    )
