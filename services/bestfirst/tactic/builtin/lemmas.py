"""Steps with the theorems that were selected for a goal."""

from bestfirst.core.contracts.outline import Premises, PremiseStep
from bestfirst.tactic.builtin.view import Scored, View, listing

_PACK_SIZES = (2, 5, 10)
_SINGLES = 8


def steps(view: View, premises: Premises) -> Scored:
    ranks: dict[tuple[str | None, bool], int] = {}
    for step in premises.steps:
        kind = step.fact, step.use in ("rewrite", "backward")
        rank = ranks[kind] = ranks.get(kind, -1) + 1
        doubt = 1.2 * (1 - min(step.relevance, 1.2)) + min(0.06 * rank, 1.2)
        if step.closes:
            plain = _rewrite(step) if kind[1] else _apply(step)
            yield -0.1 - 0.01 * rank, plain
            yield -0.2 - 0.01 * rank, "rwa" + plain[2:] if kind[1] else f"{plain} <;> assumption"
        elif step.use == "forward":
            arguments = " ".join([step.name, *["_"] * step.arity, str(step.fact)])
            yield -2.2 - doubt, f"have {view.fresh('h')[0]} := {arguments}"
        elif step.use in ("rewrite", "backward"):
            cost = 0.4 * step.goals + 0.7 * max(step.growth - 1, -0.3) + 0.4 * bool(step.fact)
            yield -1.3 - doubt - cost - 0.4 * (step.use == "backward"), _rewrite(step)
        else:
            yield -1.1 - doubt - 0.2 * step.goals - 0.2 * min(step.growth, 4), _apply(step)


def packs(view: View, premises: Premises) -> Scored:
    """Automation that is given the best of them. Polishing takes out those that it does not use."""
    own, simp = view.own_definitions, "simp_all" if view.facts else "simp"
    related = [premise.name for premise in premises.related]
    rewrites = [step.name for step in premises.steps if step.use == "rewrite" and not step.simp]
    rewrites = list(dict.fromkeys(rewrites))
    for at, name in enumerate(rewrites[:_SINGLES]):
        yield -1.3 - 0.1 * at, f"{simp}{listing([*own, name])}"
    for at, name in enumerate(related[:_SINGLES]):
        yield -2.2 - 0.15 * at, f"grind{listing([*own, name])}"
    unmarked = [premise.name for premise in premises.related if not premise.simp]
    for at, size in enumerate(_PACK_SIZES):
        if len(rewrites) > size // 2:
            yield -1.5 - 0.5 * at, f"{simp}{listing([*own, *rewrites[:size]])}"
        if len(unmarked) > size // 2:
            yield -1.8 - 0.5 * at, f"{simp}{listing([*own, *unmarked[:size]])}"
        if len(related) > size // 2:
            yield -2.0 - 0.5 * at, f"grind{listing([*own, *related[:size]])}"


def _rewrite(step: PremiseStep) -> str:
    arrow = "← " if step.use == "backward" else ""
    return f"rw [{arrow}{step.name}]" + (f" at {step.fact}" if step.fact else "")


def _apply(step: PremiseStep) -> str:
    if step.use == "apply":
        return f"apply {step.name}"
    return f"apply ({step.name} ..).{step.use}"
