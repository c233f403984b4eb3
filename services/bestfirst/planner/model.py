"""Tool calls, drafts and plans from a reasoning model."""

from bestfirst.core.contracts.planner import Draft, Exchange, Plan, PlannerProfile, PlanQuery
from bestfirst.core.settings.planner import PlannerSettings
from bestfirst.planner.apis.reply import Request
from bestfirst.planner.chat import Chat
from bestfirst.planner.extract import answer_in, proof_in, steps_in
from bestfirst.planner.prompts import Prompts

_DRAFT_DEPTH = 2


class ModelPlanner:
    def __init__(self, settings: PlannerSettings) -> None:
        name = str(settings.planner_model)
        self._prompts = Prompts(settings.planner_prompts)
        self._chat = Chat(
            settings,
            str(settings.planner_url),
            name,
            settings.planner_api_key,
            settings.planner_options,
            is_planner=True,
        )
        method = settings.planner_method or self._prompts.method
        depth = settings.planner_depth
        self.profile = PlannerProfile(
            name=name,
            rounds=settings.planner_rounds,
            conjectures=False,
            drafts=method != "plan",
            turns=settings.planner_turns * (method == "tools"),
            depth=_DRAFT_DEPTH * (method != "plan") if depth is None else depth,
        )

    async def aclose(self) -> None:
        await self._chat.aclose()

    async def plan(self, query: PlanQuery) -> Plan:
        request = Request(self._prompts.messages(query), query.tools, query.exchanges)
        reply = await self._chat.reply(request, query.tokens_left)
        plan = Plan(used=reply.used, error=reply.error)
        if reply.error:
            return plan
        answer = answer_in(reply.content)
        if query.tools:
            plan.exchange = Exchange(
                text=answer, calls=[*reply.calls.values()], native=reply.native
            )
        if (query.draft or query.tools) and (proof := proof_in(reply.content, query.context)):
            plan.drafts = [Draft(reply=answer, proof=proof)]
        else:
            plan.steps = steps_in(reply.content, reply.thinking)
        return plan
