"""Drafts and plans from a reasoning model."""

from bestfirst.core.contracts.planner import Draft, Plan, PlannerProfile, PlanQuery
from bestfirst.core.settings.planner import PlannerSettings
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
            settings.planner_azure_version,
        )
        method = settings.planner_method or ("plan" if self._prompts.are_for_plans else "draft")
        depth = settings.planner_depth
        self.profile = PlannerProfile(
            name=name,
            rounds=settings.planner_rounds,
            conjectures=False,
            drafts=method == "draft",
            depth=_DRAFT_DEPTH * (method == "draft") if depth is None else depth,
        )

    async def aclose(self) -> None:
        await self._chat.aclose()

    async def plan(self, query: PlanQuery) -> Plan:
        reply = await self._chat.reply(self._prompts.messages(query), query.tokens_left)
        if reply.error:
            return Plan(tokens=reply.reported, error=reply.error)
        if query.draft and (proof := proof_in(reply.content, query.context)):
            drafts = [Draft(reply=answer_in(reply.content), proof=proof)]
            return Plan(drafts=drafts, tokens=reply.tokens)
        return Plan(steps=steps_in(reply.content, reply.thinking), tokens=reply.tokens)
