"""A goal's outline from its printed text, with what `#print` says of the names in it."""

import re
from collections.abc import Iterable, Sequence

from bestfirst.core.contracts.outline import (
    SEARCHING_TACTICS,
    Call,
    Constructor,
    ConstructorField,
    Definition,
    Derivation,
    Local,
    Outline,
)
from bestfirst.core.lean_text.outline import outline_from_text
from bestfirst.core.lean_text.tokens import NAME, Token, tokens_of
from bestfirst.verifier.backends.portable.commands import Declaration
from bestfirst.verifier.backends.portable.server import LanguageServer

# What a tactic needs after its name in order to parse.
_ARGUMENTS = {
    **dict.fromkeys(("fun_cases", "fun_induction", "interval_cases", "fin_cases"), "f"),
    "by_cases": "h : p",
    "obtain": "h := h",
    "rcases": "h with h",
    "rwa": "[h]",
    "linear_combination": "h",
}
_LOGIC = {"Eq", "Ne", "Iff", "And", "Or", "Not", "Exists", "True", "False", "HEq"}
_KEYWORDS = {"fun", "if", "then", "else", "match", "with", "let", "have", "Type", "Prop", "Sort"}
_MOST_DEFINITIONS = 24
_KIND = re.compile(
    r"(?:@\[.*?\]\s*)?(?:(?:private|protected|noncomputable) )*(\w+) (\S+?)(?:\.\{.*?\})? "
)


async def available(server: LanguageServer, tactics: Sequence[str]) -> list[str]:
    """Those that parse under the server's imports. `exact?` stands in for the worker's searches."""
    known = [*dict.fromkeys("exact?" if name in SEARCHING_TACTICS else name for name in tactics)]
    trials = [
        f"example : True := by first | trivial | ({n} {_ARGUMENTS.get(n, '')})\n" for n in known
    ]
    text = "".join(trials)
    notes = await server.elaborate(text)
    failed = {text.count("\n", 0, note.start) for note in notes if note.severity == "error"}
    return [name for line, name in enumerate(known) if line not in failed]


class Outliner:
    """For the goals of one hole."""

    def __init__(self, server: LanguageServer, above: Iterable[Declaration]) -> None:
        self._server = server
        self._own = {
            d.name.rpartition(".")[2]: d for d in above if d.name and d.keyword in ("def", "abbrev")
        }
        self._printed: dict[str, str] = {}

    async def outline(self, text: str, goal: str, tactics: list[str]) -> Outline | None:
        """`text` is the file as the server has it, which ends in the hole's scope."""
        if (outline := outline_from_text(goal)) is None:
            return None
        statements = [outline.target, *(local.type for local in outline.locals)]
        heads = {
            statement.conclusion for statement in statements if NAME.fullmatch(statement.conclusion)
        }
        bound = {local.name for local in outline.locals}
        types = heads - _LOGIC
        in_target = self._called(outline.target.text, bound, types)
        called = in_target + self._called(" ".join(s.text for s in statements[1:]), bound, types)
        direct = [name for name in dict.fromkeys(called) if name not in _LOGIC]
        names = self._with_callees(direct)
        await self._print(text, {*heads, *names} - bound)
        outline.tactics, outline.definitions = tactics, []
        for name in names:
            self._describe(outline, name, name in in_target, name in direct)
        for local in outline.locals:
            self._classify(local, outline)
        if outline.target.head not in _LOGIC:
            outline.constructors = self._constructors(outline.target.head)
        return outline

    def _called(self, text: str, bound: set[str], types: set[str]) -> list[str]:
        """The names that the text may stand for. A field can belong to any of the types."""
        found = []
        for word in re.findall(rf"\.?{NAME.pattern}", text):
            root, *fields = word.split(".")
            if root and root not in bound:
                found += [] if word in _KEYWORDS else [word]
                continue
            for field in fields:
                own = self._own.get(field)
                found += [str(own.name)] if own else [f"{each}.{field}" for each in sorted(types)]
        return found

    def _with_callees(self, names: list[str]) -> list[str]:
        found = list(names)
        for name in found:
            if (own := self._own.get(name.rpartition(".")[2])) and len(found) < _MOST_DEFINITIONS:
                callees = (self._own.get(word) for word in _last_parts(own.tokens[2:]))
                known = {each.rpartition(".")[2] for each in found}
                written = (each.tokens[1].text for each in callees if each)
                found += [n for n in dict.fromkeys(written) if n.rpartition(".")[2] not in known]
        return found

    async def _print(self, text: str, names: set[str]) -> None:
        if new := sorted(names - self._printed.keys()):
            whole = text + "".join(f"\n#print {name}" for name in new)
            self._printed |= dict.fromkeys(new, "")
            for note in await self._server.elaborate(whole):
                if note.start > len(text) and note.severity == "info":
                    self._printed[new[whole.count("\n", len(text) + 1, note.start)]] = note.text

    def _kind(self, name: str) -> tuple[str, str]:
        """Its keyword and full name, if Lean has printed it."""
        found = _KIND.match(self._printed.get(name, ""))
        return (found[1], found[2]) if found else ("", "")

    def _describe(self, outline: Outline, name: str, in_target: bool, direct: bool) -> None:
        (kind, full), printed = self._kind(name), self._printed.get(name, "")
        if kind == "inductive" and printed.partition("\nnumber of")[0].endswith("Prop"):
            outline.predicates.append(name)
        if kind != "def":
            return
        last = full.rpartition(".")[2]
        own = self._own.get(last)
        recursive = last in _last_parts(own.tokens[2:]) if own else ".brecOn" in printed
        guarded = not own or any(token.text == "|" for token in own.tokens)
        outline.definitions.append(
            Definition(
                name=name,
                own=bool(own),
                in_project=bool(own),
                recursive=recursive,
                in_target=in_target,
                direct=direct,
                loops=recursive and not guarded,
                reducible=printed.startswith("@[reducible"),
            )
        )
        if own and direct:
            outline.calls.append(Call(text=name, recursive=recursive, on_variables=True))

    def _classify(self, local: Local, outline: Outline) -> None:
        head = local.type.head
        if head in outline.predicates:
            local.kind = "proof"
            local.derivation = Derivation(
                in_project=True, possible=None, fixed=[], free=[], is_mutual=False
            )
        elif head not in _LOGIC and (constructors := self._constructors(head)):
            local.kind, local.constructors = "data", local.constructors or constructors
            local.blocks_target = int(local.in_target and bool(outline.calls))

    def _constructors(self, name: str) -> list[Constructor]:
        """From lines such as `Tree.node : {α : Type} → α → Tree α → Tree α`."""
        (_, full), listed = (
            self._kind(name),
            self._printed.get(name, "").partition("constructors:\n")[2],
        )
        found = []
        for entry in filter(None, re.split(r"\n(?=\S)", listed)):
            own, _, signature = entry.removeprefix("protected ").partition(" : ")
            parts: list[list[str]] = [[]]
            for token in tokens_of(signature):
                if token.text == "→" and not token.depth:
                    parts.append([])
                else:
                    parts[-1].append(token.text)
            fields = [
                ConstructorField(name="x", recursive=f".{full}".endswith(f".{words[0]}"))
                for words in parts[:-1]
                if words and words[0] not in "{[⦃"
            ]
            found.append(Constructor(name=own.rpartition(".")[2], fields=fields))
        return found


def _last_parts(tokens: Iterable[Token]) -> list[str]:
    return [token.text.rpartition(".")[2] for token in tokens]
