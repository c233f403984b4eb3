"""The declarations that a model may add above a theorem, and why it may not add others.

None of them can change what the user's text means. Each is private, has a name that the text does
not have, and brings no instance, notation or attribute.
"""

import re
import textwrap
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from bestfirst.core.contracts.errors import BadRequestError
from bestfirst.core.lean_text.commands import Command, commands_of
from bestfirst.core.lean_text.generated import code_refusal
from bestfirst.core.lean_text.tokens import DOCSTRING, NAME, tokens_of

_THEOREMS = ("theorem", "lemma")
_KEYWORDS = (*_THEOREMS, "def", "inductive")
_BEFORE_KEYWORD = (DOCSTRING, "private", "noncomputable")
_FORBIDDEN = {"deriving", "unsafe", "partial", "instance", "attribute", "native_decide", "axiom"}
_ALLOWED = "You may add `theorem`, `def` and `inductive`, with no attribute, `open` or `deriving`."


@dataclass(frozen=True)
class Added:
    name: str
    doc: str  # with its line end
    head: str  # from its keyword on: a theorem's statement, or all of a definition
    proof: str | None = None  # of a theorem: a term, which begins with `by` as a rule

    @property
    def text(self) -> str:
        return self.with_proof(self.proof)

    def with_proof(self, proof: str | None) -> str:
        value = "" if proof is None else f"\n  {proof}" if proof[0] == "|" else f" := {proof}"
        return f"{self.doc}private {self.head}{value}"

    def unproven(self) -> "Added":
        return replace(self, proof="by sorry")

    def as_step(self) -> str:
        """A theorem as a `have`. Its doc comment becomes a plain one."""
        note = "".join(
            f"-- {line.strip()}\n" for line in self.doc.strip()[3:-2].strip().splitlines()
        )
        bare = replace(self, doc="", head=self.head.partition(" ")[2])
        return note + bare.text.replace("private", "have", 1)


def words_of(text: str) -> set[str]:
    """Every part of every name. Comments are left out."""
    names = (token.text.lstrip("`") for token in tokens_of(text))
    return {part.strip("«»") for name in names if NAME.fullmatch(name) for part in name.split(".")}


def read(text: str, taken: Collection[str]) -> Iterator[Added | BadRequestError]:
    """Each command, or why it is refused. One that is refused does not void the others."""
    text = textwrap.dedent(text.replace("\r\n", "\n"))
    commands = commands_of(text)
    if not commands:
        yield BadRequestError(f"There is no declaration in it. {_ALLOWED}")
    for command in commands:
        try:
            yield _added(text, command, taken)
        except BadRequestError as error:
            yield error


def used(declarations: Sequence[Added], proof: str) -> list[Added]:
    """Those that the proof names, directly or through others."""
    wanted, kept = words_of(proof), list[Added]()
    for each in reversed(declarations):
        if each.name.rpartition(".")[2] in wanted:
            kept.insert(0, each)
            wanted |= words_of(each.text)
    return kept


def in_order(declarations: Sequence[Added]) -> list[Added]:
    """Each comes after those that it names. Otherwise, and in a circle, they keep their order."""
    ordered: list[Added] = []
    seen: set[Added] = set()

    def visit(added: Added) -> None:
        if added not in seen:
            seen.add(added)
            words = words_of(added.text)
            for each in declarations:
                if each.name.rpartition(".")[2] in words:
                    visit(each)
            ordered.append(added)

    for added in declarations:
        visit(added)
    return ordered


def _added(text: str, command: Command, taken: Collection[str]) -> Added:
    whole = text[command.start : command.stop]
    start = textwrap.shorten(whole, 50, placeholder=" …")
    if command.keyword not in _KEYWORDS or len(command.declarations) != 1:
        raise BadRequestError(f"`{start}` is left out. {_ALLOWED}")
    (declaration,) = command.declarations
    keyword = declaration.tokens[0]
    before = [token for token in command.tokens if token.start < keyword.start]
    words = {token.text for token in command.tokens}
    has_attribute = re.search(r"@\s*\[", whole)
    if has_attribute or words & _FORBIDDEN or any(t.text not in _BEFORE_KEYWORD for t in before):
        raise BadRequestError(f"`{start}` is left out. {_ALLOWED}")
    if refusal := code_refusal(whole):
        raise BadRequestError(f"`{start}` is left out: {refusal}.")
    name = declaration.tokens[1].text if declaration.name else ""
    if not name or name.startswith("_root_") or name.rpartition(".")[2].strip("«»") in taken:
        raise BadRequestError(
            f"`{start}` is left out: it needs a name that the file does not have."
        )
    doc = "".join(f"{text[t.start : t.stop]}\n" for t in before if t.text == DOCSTRING)
    if command.keyword not in _THEOREMS:
        prefix = "noncomputable " * ("noncomputable" in words)
        return Added(name, doc, prefix + text[keyword.start : command.stop])
    at, tokens = declaration.value_at, declaration.tokens
    if at is None or not declaration.proof or declaration.proof[-1] is not tokens[-1]:
        raise BadRequestError(f"`{name}` is left out: end it with `:= by`, and tactics or `sorry`.")
    first = declaration.proof[0]
    proof = text[first.start : command.stop]
    if first.text == "by" and "\n" in proof and (inline := proof.partition("\n")[0][2:].strip()):
        column = declaration.proof[1].column  # its first step goes on a line of its own
        rest = proof.partition("\n")[2]
        steps = textwrap.dedent(f"{' ' * column}{inline}\n{rest}")
        proof = f"by\n{textwrap.indent(steps, '  ')}" if steps[0] != " " else proof
    return Added(name, doc, text[keyword.start : tokens[at - 1].stop], proof)
