"""Proposes edits to a declaration as a whole: its name, attributes, options and old syntax."""

import re
from collections.abc import Iterator

from bestfirst.core.contracts.wire import Diagnostic
from bestfirst.core.lean_text.commands import THEOREMS
from bestfirst.core.lean_text.tokens import DOCSTRING, Token
from bestfirst.search.upgrade.file import Command, File, Proposal, Replacement

# The narrowest first. A toolchain that lacks one rejects it, so it is not kept there.
OPTIONS = (
    "backward.isDefEq.respectTransparency.types false",
    "backward.isDefEq.respectTransparency false",
    "backward.defeqAttrib.useBackward true",
    "backward.dsimp.instances true",
    "backward.do.legacy true",
)
_DECLARED = re.compile(
    r"(?:a non-private declaration )?[`']([^`']+'*)[`'] has already been declared"
)
_NONCOMPUTABLE = re.compile(r"consider marking (?:it|definition) as .noncomputable.")
_REDUCIBILITY = re.compile(r"of class type .*`@\[(\w*reducible)\]`", re.DOTALL)
_OLD_MEASURE = re.compile(r"termination_by\s+([^\n=]*?)\s*=>\s*")
_AFTER_MEASURE = ("decreasing_by", "where", "end", "def", "theorem", "termination_by")
_OWN = "_own"


def duplicate(file: File, command: Command) -> Iterator[Proposal]:
    """A declaration that an import now has is dropped, if the imported one gives it.

    Else a theorem is renamed. A definition is not, since its uses would change their meaning.
    """
    found = next(filter(None, (_DECLARED.match(each.message) for each in command.errors)), None)
    if not (found and command.name and command.keyword):
        return
    full, name = found[1], command.name
    if any(full in each.opened.names for each in file.commands if each.start < command.start):
        return
    drop = _removal(file, command, f"The library now has `{full}`, which gives it.")
    word = Replacement(name.stop, name.stop, _OWN)
    if command.keyword.text not in THEOREMS:
        same = f"\nexample : @_root_.{full}{_OWN} = @_root_.{full} := by with_unfolding_all rfl"
        yield Proposal(
            "duplicate", (drop,), trial=(word, Replacement(command.stop, command.stop, same))
        )
        return
    if command.proof is not None:
        is_cases = file.text[command.proof] == "|"
        use = f"apply _root_.{full} <;> first | assumption | infer_instance"
        proof = f"{':= ' * is_cases}by first | exact @_root_.{full} | {use} | (intros; {use})"
        bare = Replacement(command.tokens[0].start, command.keyword.start, "")
        is_plain = command.tokens[0].text not in (
            "open",
            "set_option",
            "variable",
            "include",
            "omit",
        )
        trial = (*([bare] * is_plain), word, Replacement(command.proof, command.stop, proof))
        yield Proposal("duplicate", (drop,), trial=trial)
    for suffix in ("'", "''"):
        reason = f"The library now has another `{full}`."
        primed = Replacement(name.start, name.stop, name.text + suffix, reason)
        cures = tuple(each for each in command.errors if _DECLARED.match(each.message))
        yield Proposal("duplicate", (primed,), cures, renames=(full, full + suffix))


def old_measure(file: File, command: Command) -> Iterator[Proposal]:
    """`termination_by f x y => …` named the function, and all its parameters."""
    for token in command.tokens:
        found = (
            _OLD_MEASURE.match(file.text, token.start) if token.text == "termination_by" else None
        )
        errors = tuple(e for e in command.errors if found and file.place(e) >= token.start)
        if not (found and errors):
            continue
        reason, names = "`termination_by` no longer names the function.", found[1].split()[1:]
        later = [t for t in command.tokens if t.start > token.start and t.text in _AFTER_MEASURE]
        stop = len(file.text[: later[0].start].rstrip()) if later else command.stop
        for kept in range(len(names) + 1):
            binders = f"{' '.join(names[len(names) - kept :])} => " * bool(kept)
            clause = f"termination_by {binders}{file.text[found.end() : stop]}"
            yield Proposal("syntax", (Replacement(token.start, stop, clause, reason),), errors)
        start = len(file.text[: token.start].rstrip())
        yield Proposal("syntax", (Replacement(start, stop, "", f"{reason} Lean finds a measure."),))


def attribute(command: Command) -> Iterator[Proposal]:
    if (keyword := command.keyword) is None:
        return
    for message in command.messages:
        if _NONCOMPUTABLE.search(message.message):
            reason = "It depends on something that has no compiled code."
            after = [
                t
                for t in _modifiers(command)
                if t.text in ("unsafe", "partial", "nonrec", "local", "scoped")
            ]
            place = (after[0] if after else keyword).start
            yield _insertion(place, "noncomputable ", reason, message)
        elif found := _REDUCIBILITY.search(message.message):
            reason = "Lean asks for it on a definition of a class."
            first = (_modifiers(command) or [keyword])[0]
            if first.text == "@":
                yield _insertion(first.start + len("@["), f"{found[1]}, ", reason, message)
            else:
                yield _insertion(first.start, f"@[{found[1]}] ", reason, message)


def options(file: File, command: Command) -> Iterator[Proposal]:
    """The last resort: the declaration keeps an older Lean's behaviour."""
    first = command.tokens[0] if command.tokens else None
    if not (first and command.keyword and command.errors and command.opened.parses):
        return
    if any(each.stop > command.start for each in file.commands if each.start < command.start):
        return
    for option in OPTIONS:
        line = f"{' ' * first.column}set_option {option} in\n"
        reason = "It needs an older Lean's behaviour, and no repair was found."
        yield Proposal("option", (Replacement(command.start, command.start, line, reason),))


def _insertion(place: int, text: str, reason: str, cures: Diagnostic) -> Proposal:
    return Proposal("attribute", (Replacement(place, place, text, reason),), (cures,))


def _modifiers(command: Command) -> list[Token]:
    """Its attributes and modifiers: what stands between the docstring and the keyword."""
    assert command.keyword
    before = [t for t in command.tokens if t.start < command.keyword.start]
    ends = [at for at, t in enumerate(before) if t.text in (DOCSTRING, "in") and not t.depth]
    return before[ends[-1] + 1 :] if ends else before


def _removal(file: File, command: Command, reason: str) -> Replacement:
    """With the blank line after it. A comment on its last line stays."""
    rest = re.compile(r"[ \t]*\r?\n(?:[ \t]*\r?\n)?").match(file.text, command.stop)
    start = command.start if rest else command.tokens[0].start
    return Replacement(start, rest.end() if rest else command.stop, "", reason)
