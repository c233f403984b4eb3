"""Fills in the prompts for tools, a draft, a plan and a replan."""

from pathlib import Path
from string import Template

from bestfirst.core.contracts.errors import SetupError
from bestfirst.core.contracts.planner import FailedStep, PlanQuery
from bestfirst.planner.apis.reply import Messages
from bestfirst.planner.feedback import feedback

_OURS = Path(__file__).with_name("prompts")
_SETBACKS_SHOWN = 4
_FIELDS = {"lean", "library", "context", "goal", "proven", "setbacks", "remaining", "additions"}
_MAY_DEFINE = "Your `theorem`s, `def`s and `inductive`s go above the theorem, with no attributes."
_ONLY_THEOREMS = (
    "You may add `theorem`s, which become `have` steps of the proof, and no definitions."
)
_BROKEN = (
    "\nIt had this proof, which Lean now rejects. Change as little as you can.\n```lean\n{}\n```\n"
)
# The characters for each part of a goal's background.
_DEFINITIONS, _LEMMAS, _SIMILAR = 9000, 5000, 3500


class Prompts:
    def __init__(self, folder: Path | None) -> None:
        self._plan, self._replan = _load(folder, "plan.txt"), _load(folder, "replan.txt")
        self._draft = _load(folder, "draft.txt")
        self._tools = _load(folder, "tools.txt")
        own = [
            name for name in ("tools", "draft") if not folder or (folder / f"{name}.txt").exists()
        ]
        self.method = [*own, "plan"][0]  # the one that the folder has a prompt for

    def messages(self, query: PlanQuery) -> Messages:
        """Those for a draft only grow from turn to turn, so that a provider can cache them."""
        messages = [{"role": "user", "content": self.write(query)}]
        if query.broken:
            messages[0]["content"] += _BROKEN.format(query.broken)
        if query.summary:
            messages[0]["content"] += f"\n{query.summary}"
        for turn in query.turns:
            messages.append({"role": "assistant", "content": turn.reply})
            messages.append({"role": "user", "content": feedback(turn)})
        return messages

    def write(self, query: PlanQuery) -> str:
        first = not query.proven and not any(found.statement for found in query.failed)
        template = self._draft if query.draft else self._plan if first else self._replan
        return (self._tools if query.tools else template).substitute(
            additions=_MAY_DEFINE if query.may_define else _ONLY_THEOREMS,
            lean=query.lean,
            library="Mathlib is available." if query.mathlib else "Mathlib is not available.",
            context=_context(query),
            goal=query.goal,
            proven="\n".join(query.proven) or "(none)",
            setbacks="\n\n".join(map(_describe, query.failed[-_SETBACKS_SHOWN:])) or "(none)",
            remaining="\n".join(query.remaining) or "(none)",
        )


def _context(query: PlanQuery) -> str:
    background = query.background
    parts = [
        _section("Definitions that the goal depends on", background.definitions, _DEFINITIONS),
        _section("Theorems that may help", background.lemmas, _LEMMAS, "\n"),
        _section("Similar proofs of this project", background.similar, _SIMILAR),
    ]
    before = [part for part in parts if part]
    return "\n\n".join([*before, *(["-- The file:"] if before else []), query.context])


def _section(title: str, texts: list[str], room: int, between: str = "\n\n") -> str:
    kept = []
    for text in texts:
        if len(text) <= room:
            kept.append(text)
            room -= len(text)
    return f"-- {title}:\n{between.join(kept)}" if kept else ""


def _load(folder: Path | None, name: str) -> Template:
    path = folder / name if folder and (folder / name).exists() else _OURS / name
    try:
        template = Template(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise SetupError(f"{path} is not UTF-8 (planner_prompts).") from None
    if not template.is_valid() or set(template.get_identifiers()) - _FIELDS:
        known = ", ".join(f"${field}" for field in sorted(_FIELDS))
        raise SetupError(f"{path} may use {known}, and $$ for a dollar sign (planner_prompts).")
    return template


def _describe(step: FailedStep) -> str:
    lines = [step.statement or "The main goal.", step.reason]
    lines += [f"The prover was left with:\n{goal}" for goal in step.stuck]
    lines += [f"Lean's answer to {error}" for error in step.errors]
    return "\n".join(lines)
