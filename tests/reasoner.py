"""A loopback server that plays a reasoning model, and a theorem that needs one."""

from contextlib import aclosing, asynccontextmanager
from types import SimpleNamespace

from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route

import support
from bestfirst.core.settings import Settings
from bestfirst.planner.model import ModelPlanner
from bestfirst.tactic.builtin.policy import BuiltinPolicy
from bestfirst.verifier.environments.parts import PARTS
from standin import serving

KEY = "sk-never-shown"
DEFINITIONS = """\
def onto : List Nat → List Nat → List Nat
  | [], acc => acc
  | x :: xs, acc => onto xs (x :: acc)
"""
TWICE = DEFINITIONS + "theorem twice (xs : List Nat) : onto (onto xs []) [] = xs := by sorry\n"
GENERAL = "have general : ∀ as bs : List Nat, onto (onto as bs) [] = onto bs as"
TOO_HARD = "have hard : ∀ as : List Nat, onto (onto (onto as []) []) [] = onto as []"


def fenced(*steps):
    return "Generalise the accumulator.\n```lean\n" + "\n".join(steps) + "\n```\nThat is all."


class Reasoner:
    """Gives its replies in turn, and then empty ones."""

    def __init__(self, *replies):
        self.replies, self.requests, self.url = list(replies), [], None
        self.app = Starlette(routes=[Route("/{path:path}", self._answer, methods=["POST"])])

    async def _answer(self, request):
        body = await request.json()
        self.requests.append(SimpleNamespace(url=request.url, headers=request.headers, body=body))
        reply = self.replies.pop(0) if self.replies else ""
        if not isinstance(reply, str):
            return reply
        message = {"role": "assistant", "content": reply}
        return JSONResponse({"choices": [{"message": message}], "usage": {"total_tokens": 100}})

    @property
    def prompts(self):
        return [request.body["messages"][0]["content"] for request in self.requests]

    @property
    def conversations(self):
        return [[each["content"] for each in request.body["messages"]] for request in self.requests]


class Watched(BuiltinPolicy):
    """Knows no library lemmas, and notes each goal that is expanded."""

    def __init__(self):
        self.goals = []

    async def propose(self, query):
        if query.premises is None:
            self.goals.append(query.goal)
            return await super().propose(query)
        return SimpleNamespace(candidates=[], model_calls=0, tokens=0, warning=None)


@asynccontextmanager
async def planner_at(url, **settings):
    settings = {"planner_method": "plan"} | settings
    settings = Settings(planner_url=url, planner_model="thinker", planner_api_key=KEY, **settings)
    async with aclosing(ModelPlanner(settings)) as planner:
        yield settings, planner


class WithoutInvariants:
    """A verifier whose part for programs is off. That part proves `TWICE` with no model."""

    def __init__(self, verifier):
        self._verifier = verifier

    def __getattr__(self, name):
        return getattr(self._verifier, name)

    async def ask(self, state, question, arguments):
        is_off = question in PARTS["Programs"].questions
        return None if is_off else await self._verifier.ask(state, question, arguments)


async def work_on(verifier, settings, planners, source=TWICE, policy=None, **fields):
    return await support.work_on(
        WithoutInvariants(verifier), settings, planners, source, policy or Watched(), **fields
    )


async def planned(verifier, reasoner, settings=None, **fields):
    async with serving(reasoner), planner_at(reasoner.url, **settings or {}) as (settings, planner):
        return await work_on(verifier, settings, [planner], **fields)
