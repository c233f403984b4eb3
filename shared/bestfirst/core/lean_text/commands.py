"""Guesses a file's commands, and each declaration's name and proof, for texts that Lean never gets.

Nothing here may decide what is changed or passed: it knows no command that a library defines.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from bestfirst.core.lean_text.tokens import DOCSTRING, NAME, Token, tokens_of

THEOREMS = {"theorem", "lemma", "example"}
DEFINITIONS = {"def", "abbrev", "instance", "opaque", "axiom", "irreducible_def"}
TYPES = {"structure", "class", "inductive"}
SYNTAX = {
    *("macro", "macro_rules", "elab", "elab_rules", "syntax", "notation", "declare_syntax_cat"),
    *("infix", "infixl", "infixr", "prefix", "postfix"),
}
_DECLARATIONS = THEOREMS | DEFINITIONS | TYPES
RESERVED = (_DECLARATIONS - {"lemma", "irreducible_def"}) | {
    "namespace",
    "section",
    "end",
    "mutual",
}
# These can also be a name, or begin a tactic.
_WHERE_INDENTED_LESS = SYNTAX | {
    *("lemma", "irreducible_def", "open", "set_option", "variable", "universe", "attribute"),
    *("include", "omit", "export", "alias", "initialize", "run_cmd", "grind_pattern"),
}
_MODIFIERS = {
    *("private", "protected", "public", "meta", "noncomputable", "unsafe", "partial", "nonrec"),
    *("local", "scoped", DOCSTRING),
}
COMMAND_WORDS = RESERVED | _WHERE_INDENTED_LESS | _MODIFIERS | {"deriving"}
_AFTER_PROOF = ("termination_by", "decreasing_by", "where")


@dataclass(frozen=True)
class Declaration:
    tokens: Sequence[Token]  # from its keyword on
    namespace: str

    @property
    def keyword(self) -> str:
        return self.tokens[0].text

    @cached_property
    def signature_at(self) -> int:
        """The index of the token after the keyword, an instance's priority, and the name."""
        at = self._name_at
        return at + (at < len(self.tokens) and self.name is not None)

    @cached_property
    def name(self) -> str | None:
        """In full. An example has none, and an instance may have none."""
        written = "".join(token.text for token in self.tokens[self._name_at :][:1])
        if self.keyword == "example" or not NAME.fullmatch(written):
            return None
        if written.startswith("_root_.") or not self.namespace:
            return written.removeprefix("_root_.")
        return f"{self.namespace}.{written}"

    @cached_property
    def value_at(self) -> int | None:
        """The index of the `:=`, `|` or `where` that ends its statement."""
        lets, in_match = 0, False
        for at, token in enumerate(self.tokens):
            if token.depth:
                continue
            in_match |= token.text in ("match", "fun")
            lets += token.text in ("let", "have", "letI", "haveI")
            if token.text == ":=" and lets:
                lets -= 1
            elif token.text in (":=", "where") or (not in_match and self._begins_case(at)):
                return at
        return None

    @cached_property
    def proof(self) -> Sequence[Token]:
        """What follows its `:=`, or its equations, without helpers and termination hints."""
        if (at := self.value_at) is None or self.tokens[at].text == "where":
            return ()
        rest = self.tokens[at + (self.tokens[at].text == ":=") :]
        ends = (n for n, token in enumerate(rest) if token.text in _AFTER_PROOF and not token.depth)
        return rest[: next(ends, len(rest))]

    @property
    def _name_at(self) -> int:
        words = [token.text for token in self.tokens[1:3]]
        if words == ["(", "priority"]:
            return next((at + 1 for at, t in enumerate(self.tokens) if at > 1 and not t.depth), 1)
        return 1 + (self.keyword == "class" and words[:1] in (["inductive"], ["abbrev"]))

    def _begins_case(self, at: int) -> bool:
        """A bar of `|x|` has no blank after it."""
        bar, *after = self.tokens[at : at + 2]
        return bar.text == "|" and bar.starts_line and all(t.start > bar.stop for t in after)


@dataclass(frozen=True)
class Command:
    keyword: str
    tokens: Sequence[Token]
    declarations: Sequence[Declaration]  # a `mutual` block has several

    @property
    def start(self) -> int:
        return self.tokens[0].start

    @property
    def stop(self) -> int:
        return self.tokens[-1].stop


def header_lines(tokens: Sequence[Token]) -> list[Sequence[Token]]:
    """`module`, `prelude`, and each import with its modifiers."""
    lines: list[Sequence[Token]] = []
    at = 0
    while words := [token.text for token in tokens[at : at + 5]]:
        size = 1
        if words[0] not in ("module", "prelude"):
            if "import" not in words or set(words[: words.index("import")]) - {"public", "meta"}:
                break
            size = words.index("import") + 1
            size += 1 + (words[size : size + 1] == ["all"])
        lines.append(tokens[at : at + size])
        at += size
    return lines


def imported_modules(text: str) -> list[str]:
    return [line[-1].text for line in header_lines(tokens_of(text)) if len(line) > 1]


def commands_of(text: str) -> list[Command]:
    tokens = tokens_of(text)
    tokens = tokens[sum(map(len, header_lines(tokens))) :]
    starts = list(_starts(tokens))
    commands: list[Command] = []
    scopes: list[str] = []  # the parts of the namespace, with "" for those of a section
    first, declarations, in_mutual = 0, [], False
    for (_, at), (stop, _) in zip(starts, [*starts[1:], (len(tokens), 0)], strict=False):
        keyword, *rest = (token.text for token in tokens[at:stop][:2])
        parts = rest[0].split(".") if rest else [""]
        if keyword in _DECLARATIONS:
            namespace = ".".join(filter(None, scopes))
            declarations.append(Declaration(tokens[at:stop], namespace))
        elif keyword in ("namespace", "section"):
            scopes += parts if keyword == "namespace" else [""] * len(parts)
        elif keyword == "end" and not in_mutual:
            del scopes[-len(parts) :]
        keyword = "mutual" if in_mutual and keyword == "end" else keyword
        in_mutual ^= keyword == "mutual"
        if stop == len(tokens) or not (in_mutual or tokens[stop - 1].text == "in"):
            commands.append(Command(keyword, tokens[first:stop], declarations))
            first, declarations = stop, []
    return commands


def _starts(tokens: Sequence[Token]) -> Iterator[tuple[int, int]]:
    """Of each command, the index of its first token and that of its keyword."""
    margin, last = None, -1
    for at, token in enumerate(tokens):
        word, before = token.text, tokens[at - 1].text
        is_known = word in RESERVED or word in _WHERE_INDENTED_LESS or word[:1] == "#" != word
        if token.depth or not is_known or (at and before in ("deriving", "class", ".")):
            continue
        start = max(_before_modifiers(tokens, at), last + 1)
        first = tokens[start]
        follows_prefix = last >= 0 and tokens[last].text not in _DECLARATIONS
        is_outer = first.starts_line and (margin is None or first.column <= margin)
        if word in RESERVED or is_outer or follows_prefix:
            if last < 0 < start:
                yield 0, 0
            yield start, at
            margin, last = first.column, at
    if last < 0 and tokens:
        yield 0, 0


def _before_modifiers(tokens: Sequence[Token], at: int) -> int:
    while at:
        if tokens[at - 1].text in _MODIFIERS:
            at -= 1
            continue
        opening = at - 2
        while opening > 0 and tokens[opening].depth and tokens[at - 1].text == "]":
            opening -= 1
        if opening < 1 or [t.text for t in tokens[opening - 1 : opening + 1]] != ["@", "["]:
            break
        at = opening - 1
    return at
