"""How a hole asks its planners: what they are told, how often, and how deep."""

from collections import Counter
from collections.abc import Awaitable, Callable

from bestfirst.core.contracts import questions
from bestfirst.core.contracts.errors import UnavailableError
from bestfirst.core.contracts.planner import Plan, Planner, PlanQuery
from bestfirst.core.contracts.questions import Background
from bestfirst.core.lean_text.tokens import normalised
from bestfirst.search.answers import Answers
from bestfirst.search.context import HoleContext
from bestfirst.search.graph.nodes import Node
from bestfirst.search.shares import Allowance

_NESTED_ROUNDS = 2  # that a step or a gap may take of its goal's
_SELECTED_LEMMAS = 16
_WHOLE_FILE_CHARS = 6000  # a file this short is shown as it is
_LAST_CHARS = 1500  # of a longer one
_CHARS_PER_TOKEN = 3
_SETS_SCOPE = ("import ", "public import ", "open ", "namespace ", "variable ", "universe ")

# Drafts or plans a goal that is a stuck step or a gap of another.
Nested = Callable[[Node, Allowance], Awaitable[bool]]


class Consulting:
    def __init__(self, context: HoleContext, answers: Answers, nested: Nested) -> None:
        self._context = context
        self._answers = answers
        self._nested = nested
        self._rounds: Counter[tuple[Node, str]] = Counter()
        self._above: dict[Node, list[Node]] = {}  # the goals that a nested one serves
        self._failed: set[str] = set()
        self._backgrounds: dict[Node, Background] = {}

    def is_nested(self, node: Node) -> bool:
        return node in self._above

    def may_ask(self, planner: Planner, node: Node) -> bool:
        profile = planner.profile
        top, *nested = [*self._above.get(node, []), node]
        if profile.name in self._failed or len(nested) > profile.depth:
            return False
        if nested and self._rounds[node, profile.name] >= _NESTED_ROUNDS:
            return False
        return self._rounds[top, profile.name] < profile.rounds

    async def descend(self, node: Node, above: Node, allowance: Allowance) -> bool:
        """Have a stuck step or gap of `above` drafted or planned in its own right."""
        chain = [*self._above.get(above, ()), above]
        if node in chain or node.counterexample or not allowance.left:
            return node.proved
        self._above.setdefault(node, chain)
        return await self._nested(node, allowance)

    async def ask(self, planner: Planner, node: Node, query: PlanQuery) -> Plan:
        """The job goes on without a planner that fails. Any other service's failure ends it."""
        goals = {*self._above.get(node, ())[:1], node}
        self._rounds.update((each, planner.profile.name) for each in goals)
        return await self.ask_turn(planner, query)

    def is_available(self, planner: Planner) -> bool:
        return planner.profile.name not in self._failed

    def count_round(self, planner: Planner, node: Node) -> None:
        self._rounds[node, planner.profile.name] += 1

    async def ask_turn(self, planner: Planner, query: PlanQuery) -> Plan:
        """A request that is no round of its own."""
        name = planner.profile.name
        try:
            return await self._request(planner, query)
        except UnavailableError as error:
            self._context.job.warn(f"The job went on without the planner {name}. {error}")
            self._failed.add(name)
            return Plan()

    async def _request(self, planner: Planner, query: PlanQuery) -> Plan:
        usage = self._context.usage
        if planner.profile.conjectures:
            usage.planner_calls += 1
            return await planner.plan(query)
        prompt = len(query.model_dump_json()) // _CHARS_PER_TOKEN
        async with self._context.job.tokens.grant(prompt) as grant:
            if not grant.most:
                raise UnavailableError(
                    "It has used the job's tokens (planner_job_tokens, budget.tokens)."
                )
            usage.planner_calls += 1
            reply = await planner.plan(query.model_copy(update={"tokens_left": grant.most}))
            grant.used = reply.used.counted
        usage.planner_tokens += reply.used.counted
        usage.tokens += reply.used.counted
        usage.planner_tokens_in += reply.used.input
        usage.planner_tokens_cached += reply.used.cached
        usage.planner_tokens_out += reply.used.output
        if reply.error:
            raise UnavailableError(reply.error)
        return reply

    async def query(self, node: Node, *, for_model: bool = True) -> PlanQuery:
        context = self._context
        outline = await self._answers.outline(node)
        query = PlanQuery(
            lean=context.job.version,
            mathlib=bool(outline and "linarith" in outline.tactics),
            context="",
            goal=node.goal,
            tokens_left=context.job.tokens.left,
        )
        if for_model:
            query.context = self._file_before(node)
            query.background = (await self._background(node)).without(query.context)
        return query

    async def _background(self, node: Node) -> Background:
        if node not in self._backgrounds:
            premises = await self._answers.premises(node)
            half = _SELECTED_LEMMAS // 2
            names = [each.name for each in (*premises.steps[:half], *premises.related[:half])]
            found = await questions.background(self._context.lean, node.state, names)
            self._backgrounds[node] = found
        return self._backgrounds[node]

    def _file_before(self, node: Node) -> str:
        """Of a long file, the lines that set the scope, and the last ones up to the hole."""
        text = normalised(node.state.source.text)
        whole = "\n".join(text.split("\n")[: self._context.line]).rstrip()
        if len(whole) <= _WHOLE_FILE_CHARS:
            return whole
        cut = whole.find("\n\n", -_LAST_CHARS) + 1 or whole.find("\n", -_LAST_CHARS) + 1
        scope: list[str] = []
        for line in whole[:cut].split("\n"):
            if line.startswith((*_SETS_SCOPE, "section")) and not line.endswith(" in"):
                scope.append(line)
            elif line.split()[:1] == ["end"] and not line.startswith(" "):
                opened = [n for n, x in enumerate(scope) if x.startswith(("section", "namespace "))]
                scope = scope[: opened[-1]] if opened else scope
        return "\n".join([*scope, "", "-- …", whole[cut:][-_WHOLE_FILE_CHARS:]])
