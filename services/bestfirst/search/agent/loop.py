"""A model calls tools on its working file, until the hole is proved or a limit is reached."""

import textwrap
from collections import Counter
from enum import Enum, auto

from bestfirst.core.contracts.planner import Exchange, Plan, Planner, PlanQuery, ToolCall
from bestfirst.core.contracts.verifier import OpenHole, Outcome, RunOptions, Step
from bestfirst.core.runtime.tasks import Tasks, race
from bestfirst.core.tools import wording
from bestfirst.search import efforts
from bestfirst.search.agent import status
from bestfirst.search.agent.insertion import Addition
from bestfirst.search.agent.toolbox import SPECS, Toolbox
from bestfirst.search.agent.workspace import Solve, Workspace
from bestfirst.search.context import HoleContext
from bestfirst.search.graph.nodes import Node, unscored
from bestfirst.search.planning.consulting import Consulting

_LONGEST_CONVERSATION = 90_000  # characters after the first prompt, before it is summarised
_LONGEST_NOTES = 3000
_MOST_REPEATS = 3  # of one call on one working file
_MOST_SILENCES = 2  # replies in a row with no call
_SHOWN_STEPS, _LONGEST_STEP, _LONGEST_REASON = 30, 160, 400
_FOR_EVER = 1e9
_GO_ON = "The goal is still open. Call a tool."
_REPEATED = "You have made this very call before, and nothing has changed. Try something else."


class Exit(Enum):
    PROVED = auto()
    NO_TOOLS = auto()  # the model answers in text, so it gets to write drafts
    GAVE_UP = auto()
    REPEATING = auto()
    LIMIT = auto()  # of turns or tokens, or its server has failed


class Agent:
    def __init__(
        self, context: HoleContext, consulting: Consulting, hole: OpenHole, solve: Solve
    ) -> None:
        self._context = context
        self._consulting = consulting
        self._hole = hole
        self._solve = solve
        self._workspace: Workspace | None = None
        self.first_reply = Plan()  # of a model that has called no tool
        self.addition: Addition | None = None
        self.last_words = ""  # why the model gave up

    def suits(self, planner: Planner, node: Node) -> bool:
        """A gap or a step of the hole gets drafts, and so does a hole with no place for lemmas."""
        is_root = not node.state.path and self._hole.command_line and len(self._hole.goals) == 1
        has_tools = planner.profile.turns and planner.profile.name not in self._context.job.toolless
        return bool(is_root and has_tools and not (self._hole.needs or node.state.source.theorem))

    @property
    def partial_proof(self) -> str | None:
        """The model's lemmas as steps, with a `sorry` for each that is open."""
        workspace = self._workspace
        parts = workspace.needed if workspace else []
        if not (workspace and parts) or any(
            p.added.proof is None or p.fault or p.false for p in parts
        ):
            return None
        steps = [p.added.as_step() if p.is_closed else p.added.unproven().as_step() for p in parts]
        return "\n".join([*steps, workspace.proof if workspace.main.is_closed else "sorry"])

    async def solve(self, planner: Planner, node: Node) -> Exit:
        async with Tasks() as tasks:
            workspace = self._workspace = Workspace(
                self._context, node.state, self._hole, self._solve, tasks
            )
            ended = await self._converse(planner, node, workspace)
            if ended not in (Exit.PROVED, Exit.NO_TOOLS):  # the prover may still finish its text
                await workspace.settle(_FOR_EVER)
                if workspace.is_finished and await self._submit(planner, node, workspace) is None:
                    return Exit.PROVED
            return ended

    async def _converse(self, planner: Planner, node: Node, workspace: Workspace) -> Exit:
        toolbox, query = Toolbox(self._context, workspace), await self._consulting.query(node)
        query.tools, query.may_define = SPECS, self._context.parameters.lemmas_above
        query.broken = self._context.broken.text if self._context.broken else None
        if self._context.refusal:
            query.summary = f"An earlier proof did not count. {self._context.refusal}"
        calls: Counter[tuple[str, str, str]] = Counter()
        silences = 0
        for turn in range(planner.profile.turns):
            if not self._consulting.is_available(planner):
                break
            reply = await self._ask(planner, query.model_copy(deep=True), workspace)
            exchange = reply.exchange or Exchange()
            if not (turn or exchange.calls):
                self.first_reply = reply
                return Exit.NO_TOOLS
            silences = 0 if exchange.calls or workspace.is_finished else silences + 1
            if silences >= _MOST_SILENCES:
                return Exit.GAVE_UP
            for call in exchange.calls:
                calls[key := _key(call, workspace)] += 1
                if calls[key] > _MOST_REPEATS:
                    return Exit.REPEATING
                is_new = calls[key] == 1 or call.name == "search"
                exchange.results.append(await toolbox.use(call) if is_new else _REPEATED)
                self._show(call, exchange.results[-1])
            if toolbox.given_up is not None:
                self.last_words = _shortened(toolbox.given_up, _LONGEST_REASON)
                return Exit.GAVE_UP
            fault = await self._submit(planner, node, workspace) if workspace.is_finished else ""
            if fault is None:
                return Exit.PROVED
            has_news = any(part.is_news for part in (*workspace.parts, workspace.main))
            notes = [fault, await status.news(self._context.lean, workspace) if has_news else ""]
            exchange.note = "\n\n".join(filter(None, [*notes, _GO_ON * (not exchange.calls)]))
            query.exchanges.append(exchange)
            if sum(len(each.model_dump_json()) for each in query.exchanges) > _LONGEST_CONVERSATION:
                query.summary, query.exchanges = _summary(query.exchanges, workspace), []
        return Exit.LIMIT

    def _show(self, call: ToolCall, result: str) -> None:
        steps, names = self._context.model_steps, [each.name for each in SPECS]
        said = _shortened(result, _LONGEST_STEP)
        steps[:] = [*steps, f"{call.name if call.name in names else '?'} → {said}"][-_SHOWN_STEPS:]

    async def _ask(self, planner: Planner, query: PlanQuery, workspace: Workspace) -> Plan:
        """The prover goes on meanwhile. If it finishes the file, the request is dropped."""
        replies = [Plan()]

        async def ask() -> None:
            replies.append(await self._consulting.ask_turn(planner, query))

        async def finish() -> bool:
            was_finished = workspace.is_finished
            await workspace.settle(_FOR_EVER)
            return workspace.is_finished and not was_finished

        await race(ask(), finish())
        return replies[-1]

    async def _submit(self, planner: Planner, node: Node, workspace: Workspace) -> str | None:
        """Makes the working file the node's proof. Gives what is wrong, if that fails."""
        context, proof = self._context, workspace.proof
        needed = [part.added for part in workspace.needed]
        if needed and context.parameters.lemmas_above:
            owners = context.job.added_names
            if taken := [e.name for e in needed if owners.get(e.name, self._hole) != self._hole]:
                return f"Another proof in this file has added {', '.join(taken)}. Rename yours."
            owners |= {each.name: self._hole for each in needed}
            texts = await workspace.laid_out(needed)
            self.addition, step = Addition(texts, proof), Step(Outcome.CLOSED, proof)
        else:
            proof = "\n".join([*(each.as_step() for each in needed), proof])
            options = RunOptions(effort=efforts.WHOLE_PROOF * (1 + len(needed)), errors=True)
            (step,) = await context.lean.run(node.state, [proof], options)
        context.graph.record(node, unscored(proof, planner.profile.name), step)
        if node.proved:
            return None
        said = wording.message(step.error or "the final check has refused this very proof")
        return f"Your lemmas have to work as `have` steps before your proof. There, {said}"


def _shortened(text: str, width: int) -> str:
    """On one line, and with no character that a terminal or a database would act on."""
    return "".join(filter(str.isprintable, textwrap.shorten(text, width, placeholder=" …")))


def _key(call: ToolCall, workspace: Workspace) -> tuple[str, str, str]:
    return call.name, call.arguments, status.working_file(workspace)


def _summary(exchanges: list[Exchange], workspace: Workspace) -> str:
    """Stands for the conversation so far. The next reply tells the state of each open part."""
    for part in (*workspace.parts, workspace.main):
        part.is_news, part.told = not part.is_closed, None
    notes = "\n".join(each.text for each in exchanges if each.text)[-_LONGEST_NOTES:]
    return (
        f"You have worked on this for a while. Your last notes:\n{notes or '(none)'}\n\n"
        f"Your working file is now:\n```lean\n{status.working_file(workspace)}\n```"
    )
