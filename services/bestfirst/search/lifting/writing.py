"""Writes a proof's inner lemmas as theorems, and the proof as one that uses them."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from bestfirst.search.lifting.lemmas import Hypothesis, InnerLemma
from bestfirst.search.polish.edits import mentions

_GRIND = re.compile(r"\bgrind\b(?: \[([^\[\]]*)\])?")
_THEOREM = re.compile(r"^(?:@\[.*\] *)?(?:\w+ )*?(theorem|lemma) ([^\s.:({\[]+)", re.MULTILINE)
# Names that say nothing outside their proof.
_VAGUE = re.compile(r"(loop|go|aux|helper|foldl|step|h|key|this|lem)(\d*|_.*)")


@dataclass(frozen=True)
class Lifted:
    statements: list[str]  # each up to its `:= by`
    bodies: list[str]
    proof: str


class Namer:
    """Gives names that the file does not have, so no name of the user's changes its meaning."""

    def __init__(self, text: str) -> None:
        found = _THEOREM.findall(text)
        names = [name for _, name in found]
        camel = sum("_" not in name and name != name.lower() for name in names)
        self._is_camel = camel > sum("_" in name for name in names)
        self._taken = set(re.findall(r"[\w'!?]+", text))
        lemmas = sum(keyword == "lemma" for keyword, _ in found)
        self.keyword = "lemma" if 2 * lemmas > len(found) else "theorem"

    def name(self, inner: str, owner: str) -> str:
        subject = owner.rpartition(".")[2].strip("_«»").partition("_")[0]
        wanted = f"{subject}_{inner}" if _VAGUE.fullmatch(inner) and subject.isalnum() else inner
        if self._is_camel:
            wanted = re.sub(r"_(\w)", lambda found: found[1].upper(), wanted)
        while wanted in self._taken:
            wanted += "'"
        self._taken.add(wanted)
        return wanted


def lifted(
    proof: str, lemmas: Sequence[InnerLemma], names: Sequence[str], keyword: str, *, plainly: bool
) -> Lifted:
    """`plainly` names each theorem where its `have` stood, which holds wherever that did."""
    uses: dict[str, str] = {}
    statements, bodies = [], []

    def using(text: str, old: str, rest_of: Callable[[str], str]) -> str:
        """The text with the theorem in the place of the hypothesis `old`."""
        term = uses[old]
        if plainly or not (mentions(text, old) or _GRIND.search(text)):
            return rest_of(f"have {old} := {term}")
        bare = rest_of("")
        if not mentions(bare, old):
            return _GRIND.sub(lambda m: f"grind [{', '.join(filter(None, [m[1], term]))}]", bare)
        bare = re.sub(rf"\n *clear {re.escape(old)}$", "", bare, flags=re.MULTILINE)
        bare = re.sub(rf"\b(apply|exact) {re.escape(old)}\b", lambda m: f"{m[1]} \0", bare)
        argument = f"({term})" if " " in term else term
        bare = re.sub(rf"(?<![\w'.]){re.escape(old)}(?![\w'])", lambda _: argument, bare)
        return bare.replace("\0", term)

    for lemma, name in zip(lemmas, names, strict=True):
        bound = [each for each in lemma.needs if each[0] not in uses]
        body = lemma.body
        for old in (old for old, _ in lemma.needs if old in uses):
            body = using(body, old, lambda line, rest=body: f"{line}\n{rest}".strip())  # type: ignore[misc]
        binders = [*map(_binder, bound), lemma.signature]
        statements.append(f"private {keyword} {name} {' '.join(binders)}")
        bodies.append(body)
        explicit = [each[0] for each in bound if _binder(each).startswith("(")]
        uses[lemma.name] = " ".join([name, *explicit])
    for lemma in reversed(lemmas):
        before, _, after = proof.partition(lemma.text)
        margin = " " * (len(lemma.text) - len(lemma.text.lstrip()))
        is_for_others = any(lemma.name in dict(other.needs) for other in lemmas)
        if is_for_others and not (plainly or mentions(after, lemma.name) or "grind" in after):
            proof = before + after.removeprefix("\n")
            continue
        proof = before + using(
            after,
            lemma.name,
            lambda line, m=margin, rest=after: m + line + rest if line else rest[1:],  # type: ignore[misc]
        )
    return Lifted(statements, bodies, proof)


def _binder(hypothesis: Hypothesis) -> str:
    name, type_ = hypothesis[0], " ".join(hypothesis[1].split())
    if name.startswith("inst"):
        return f"[{type_}]"
    if re.fullmatch(r"(Type|Sort)( .*)?", type_):
        return f"{{{name} : {re.sub(r'u_[0-9]+', '_', type_)}}}"
    return f"({name} : {type_})"
