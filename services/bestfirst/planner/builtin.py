"""The planner that needs no model. It picks among conjectures that have survived testing."""

from bestfirst.core.planner import Lead, Plan, PlannerProfile, PlanQuery
from bestfirst.planner.arithmetic import arithmetic_steps

_NEW_STEPS = 3
_RETRIES = 1
_KIND_COST = {"identity": -10, "generalization": 0, "equation": 1, "implication": 2}


class BuiltinPlanner:
    profile = PlannerProfile(name="builtin", rounds=200, step_share=0.04, conjectures=True)

    async def plan(self, query: PlanQuery) -> Plan:
        failed = [setback.statement for setback in query.setbacks if setback.statement]
        tried = {_claim(statement) for statement in (*query.proven, *failed)}
        offers = list(arithmetic_steps(query.outline)) if query.outline else []
        leads = sorted((lead for lead in query.leads if lead.statement not in tried), key=_cost)
        # A generalisation is known to close a stuck goal, so small laws must not crowd it out.
        if closing := next((lead for lead in leads[1:] if lead.kind == "generalization"), None):
            leads.remove(closing)
            leads.insert(1, closing)
        fresh = [offer for offer in offers if _claim(offer) not in tried]
        fresh += [_step(lead) for lead in leads]
        again = [s.statement for s in query.setbacks if s.statement and s.retry]
        return Plan(steps=[*fresh[:_NEW_STEPS], *sorted(again, key=len)[:_RETRIES]])


def _cost(lead: Lead) -> float:
    """A small lemma is easier to prove, and of use in more places."""
    return lead.size + _KIND_COST[lead.kind] + lead.rank / 2


def _step(lead: Lead) -> str:
    words = [word for word in dict.fromkeys(lead.words) if word.isidentifier()][:2]
    name = "_".join(words if words[1:] else [*words, "law"]) if words else ""
    return f"have {name} : {lead.statement}"


def _claim(statement: str) -> str:
    return statement.partition(" : ")[2].partition(" := by")[0]
