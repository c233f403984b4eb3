"""The planner that needs no model. It picks among conjectures that have survived testing."""

from bestfirst.core.contracts.planner import Plan, PlannerProfile, PlanQuery, RankedConjecture
from bestfirst.planner.arithmetic import arithmetic_steps

_NEW_STEPS = 3
_RETRIES = 1
_KIND_COST = {"identity": -10, "generalization": 0, "equation": 1, "implication": 2}


class BuiltinPlanner:
    profile = PlannerProfile(name="builtin", rounds=200, conjectures=True)

    async def plan(self, query: PlanQuery) -> Plan:
        failed = [step.statement for step in query.failed if step.statement]
        tried = {_claim(statement) for statement in (*query.proven, *failed)}
        offers = list(arithmetic_steps(query.outline)) if query.outline else []
        ranked = sorted(
            (conjecture for conjecture in query.conjectures if conjecture.statement not in tried),
            key=_cost,
        )
        # A generalisation is known to close a stuck goal, so small laws must not crowd it out.
        if closing := next(
            (conjecture for conjecture in ranked[1:] if conjecture.kind == "generalization"), None
        ):
            ranked.remove(closing)
            ranked.insert(1, closing)
        fresh = [offer for offer in offers if _claim(offer) not in tried]
        fresh += [_step(conjecture) for conjecture in ranked]
        again = [s.statement for s in query.failed if s.statement and s.retry]
        return Plan(steps=[*fresh[:_NEW_STEPS], *sorted(again, key=len)[:_RETRIES]])


def _cost(conjecture: RankedConjecture) -> float:
    """A small lemma is easier to prove, and of use in more places."""
    return conjecture.size + _KIND_COST[conjecture.kind] + conjecture.rank / 2


def _step(conjecture: RankedConjecture) -> str:
    words = [word for word in dict.fromkeys(conjecture.words) if word.isidentifier()][:2]
    name = "_".join(words if words[1:] else [*words, "law"]) if words else ""
    return f"have {name} : {conjecture.statement}"


def _claim(statement: str) -> str:
    return statement.partition(" : ")[2].partition(" := by")[0]
