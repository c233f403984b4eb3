"""Fills in the plan and replan prompts."""

from pathlib import Path
from string import Template

from bestfirst.core.contracts.errors import SetupError
from bestfirst.core.contracts.planner import FailedStep, PlanQuery

_OURS = Path(__file__).with_name("prompts")
_SETBACKS_SHOWN = 4
_FIELDS = {"lean", "library", "context", "goal", "proven", "setbacks", "remaining"}


class Prompts:
    def __init__(self, folder: Path | None) -> None:
        self._plan, self._replan = _load(folder, "plan.txt"), _load(folder, "replan.txt")

    def write(self, query: PlanQuery) -> str:
        first = not query.proven and not any(found.statement for found in query.failed)
        return (self._plan if first else self._replan).substitute(
            lean=query.lean,
            library="Mathlib is available." if query.mathlib else "Mathlib is not available.",
            context=query.context,
            goal=query.goal,
            proven="\n".join(query.proven) or "(none)",
            setbacks="\n\n".join(map(_describe, query.failed[-_SETBACKS_SHOWN:])) or "(none)",
            remaining="\n".join(query.remaining) or "(none)",
        )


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
