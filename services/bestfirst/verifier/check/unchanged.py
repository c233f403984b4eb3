"""Confirms that a new proof has cost the user's text nothing but the proof that it replaces.

The rest of the final check starts from the masked text, and so cannot see what a mask has hidden.
These tests start from the text as the user wrote it. They can only refuse.
"""

from collections import Counter

from bestfirst.core.contracts.verifier import BrokenProof
from bestfirst.core.lean_text.tokens import tokens_of
from bestfirst.verifier.document.document import Command, Document

# They begin something that is no step of a proof. In text that does not parse, Lean reports none.
_KEYWORDS = {
    *("where", "termination_by", "decreasing_by", "theorem", "def", "abbrev", "instance"),
    *("example", "structure", "class", "inductive", "axiom", "opaque", "mutual", "attribute"),
    *("namespace", "section", "variable", "universe", "notation", "macro", "macro_rules"),
}
_ADVICE = "Mend the proof's syntax, or replace it by `sorry`."


def swallowed(original: Document, broken: BrokenProof, proof: str) -> str | None:
    """Why the text of a broken proof is more than a proof, and cannot be replaced."""
    for command in original.commands:
        parsed = all(place.line < command.first_line for place in command.syntax_errors)
        # The `end` of Lean 3's `begin` reads as a command, which Lean then rejects.
        is_end = broken.text.startswith("begin") and broken.text.rsplit(maxsplit=1)[-1] == "end"
        if is_end and command.failures and command.first_line == broken.end[0]:
            continue
        if parsed and broken.line < command.first_line <= broken.end[0]:
            return f"it would delete the command on line {command.first_line}. {_ADVICE}"
    if lost := _keywords(broken.text) - _keywords(proof):
        return f"it would delete a `{next(iter(lost))}` after line {broken.line}. {_ADVICE}"
    return None


def lost_declaration(before: list[Command], finished: Document) -> str | None:
    """Why the finished text does not declare what these commands of the original did."""
    names = {name for command in finished.commands for name in command.names}
    signatures = {
        name: kept for each in finished.commands for name, kept in each.signatures.items()
    }
    for command in before:
        # A name that a macro makes up depends on the command's text.
        if lost := [name for name in command.names if name not in names and "._@." not in name]:
            return f"it would delete `{lost[0]}`"
        # Lean's recovery from an error leaves a signature that the author did not mean.
        for name, binders in () if command.failures else command.signatures.items():
            if signatures.get(name, binders) != binders:
                return (
                    f"it would change which variables of its section `{name}` takes. "
                    "Write those that it needs as its own arguments."
                )
    return None


def _keywords(text: str) -> Counter[str]:
    return Counter(token.text for token in tokens_of(text) if token.text in _KEYWORDS)
