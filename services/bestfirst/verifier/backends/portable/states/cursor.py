"""A proof state as a place in a text: tactics that are written there run on its goals."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from bestfirst.core.lean_text.goals import entries
from bestfirst.core.lean_text.tokens import Token
from bestfirst.verifier.backends.portable.server import LanguageServer

_CLOSE = "all_goals sorry"
_MARGIN = 2
# In the place of a `sorry`, this marks each goal that it closes, and those that are propositions.
_HOLE, _PROOF = "bestfirst_hole", "bestfirst_proof"
_MARKING = (
    f"(focus ((try (show (_ : Prop); have {_PROOF} := True.intro)); have {_HOLE} := True.intro; "
)
_TAG = re.compile(r"case (\S+)\n")
_METAVARIABLE = re.compile(r"(?<![\w'.?\]])\?(?:[\w.]*\.)?([^\W\d][\w.]*)")


@dataclass(frozen=True)
class Cursor:
    before: str
    after: str
    column: int = _MARGIN

    @classmethod
    def at(cls, text: str, hole: "Sorry", goal: int) -> "Cursor":
        """In the place of a `sorry`, on one of its goals."""
        before, after = text[: hole.token.start], text[hole.token.stop :]
        opening, closing = "(", ")"
        if len(hole.goals) > 1:
            others = f"(fail_if_success (case' {hole.tags[goal]} => skip)); sorry"
            opening, closing = f"((first | ({others}) | skip) <;> (", "))"
        if not hole.is_tactic:
            # Only a `by` that is the whole proof is elaborated step by step.
            is_whole = before.rstrip().endswith(":=") and not after.strip()
            opening, closing = (
                (f"by {opening}", closing) if is_whole else (f"(by {opening}", f"{closing})")
            )
        return cls(f"{before}{opening}\n", f"{closing}{after}").focused(0, last=True)

    def then(self, tactic: str) -> "Cursor":
        lines = (f"{' ' * self.column}{line}\n" for line in tactic.split("\n"))
        return replace(self, before=self.before + "".join(lines))

    def focused(self, goal: int, *, last: bool = False) -> "Cursor":
        """On one of the goals. Unless it is the `last`, the others are given up."""
        after = self.after if last else f"{' ' * self.column}{_CLOSE}\n{self.after}"
        before = self.then("sorry\n" * goal + "· skip").before
        return Cursor(before, after, self.column + 2)

    def narrowed(self, goals: Sequence[str], part: int) -> "Cursor":
        """On one of the `independent_parts` of its goals."""
        parts = independent_parts(goals)
        before, size = sum(map(len, parts[:part])), len(parts[part])
        if len(parts) == 1 or size == 1:
            return self if len(parts) == 1 else self.focused(before)
        # The other goals are moved to the front, and given up.
        return self.then(f"rotate_left {before + size}" + "\nsorry" * (len(goals) - size))

    @property
    def text(self) -> str:
        """A whole file, in which the goals here are given up."""
        return self.then(f"skip\n{_CLOSE}").before + self.after

    @property
    def offset(self) -> int:
        """Where Lean shows those goals."""
        return len(self.before) + self.column


def independent_parts(goals: Sequence[str]) -> list[Sequence[str]]:
    """Each goal alone, apart from the run of those that may share a metavariable."""
    names = {name for goal in goals for name in _METAVARIABLE.findall(goal)}
    tags = [found[1].rpartition(".")[2] if (found := _TAG.match(goal)) else "" for goal in goals]
    if not names <= set(tags):
        return [goals]
    tied = [at for at, goal in enumerate(goals) if tags[at] in names or _METAVARIABLE.search(goal)]
    first, stop = (tied[0], tied[-1] + 1) if tied else (0, 0)
    parts = [
        *([goal] for goal in goals[:first]),
        goals[first:stop],
        *([goal] for goal in goals[stop:]),
    ]
    return [part for part in parts if part]


@dataclass(frozen=True)
class Sorry:
    token: Token
    is_tactic: bool
    goals: Sequence[str]  # one for each time that Lean runs it
    is_proof: bool
    shares_goals: bool  # other goals wait behind its own

    @property
    def tags(self) -> list[str]:
        """The names of the goals' cases, if those tell them apart."""
        tags = [found[1] for goal in self.goals if (found := _TAG.match(goal))]
        overlaps = sum(f".{one}." in f".{other}." for one in tags for other in tags)
        return tags if overlaps == len(tags) == len(self.goals) else []

    @property
    def is_reachable(self) -> bool:
        return len(self.goals) == 1 or bool(self.tags)

    @property
    def has_metavariable(self) -> bool:
        return any(_METAVARIABLE.search(goal) for goal in self.goals)


async def survey(server: LanguageServer, text: str, tokens: Sequence[Token]) -> list[Sorry]:
    """Asks Lean about these `sorry`s of the text that it has just elaborated."""
    terms = [await server.is_term(token.start, token.stop) for token in tokens]
    waiting = [await server.goals_at(token.start) or [] for token in tokens]
    marked, offsets, done = "", [], 0
    for token, is_term in zip(tokens, terms, strict=True):
        marked += text[done : token.start] + "(by " * is_term + _MARKING
        offsets.append(len(marked))
        marked += "sorry))" + ")" * is_term
        done = token.stop
    if tokens:
        await server.elaborate(marked + text[done:])
    found = []
    for token, is_term, before, offset in zip(tokens, terms, waiting, offsets, strict=True):
        met = [goal for goal in await server.goals_at(offset) or () if f"{_HOLE} " in goal]
        goals = list(dict.fromkeys(map(_unmarked, met)))
        is_proof = bool(met) and all(_PROOF in goal for goal in met)
        found.append(
            Sorry(token, not is_term, goals, is_proof, not is_term and len(before) > len(met))
        )
    return found


def _unmarked(goal: str) -> str:
    return "\n".join(entry for entry in entries(goal) if not entry.startswith((_HOLE, _PROOF)))
