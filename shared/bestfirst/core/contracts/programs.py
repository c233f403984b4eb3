"""What can be asked about the programs under a goal (`Programs.lean`)."""

from collections.abc import Sequence

from pydantic import BaseModel

from bestfirst.core.contracts.questions import answer
from bestfirst.core.contracts.verifier import Lean, Question, State


class LoopCall(BaseModel):
    """A call of a recursive function, a fold, or the `forIn` of a `for` or a `while`."""

    text: str
    name: str
    is_own: bool  # the function is the project's
    on_variables: bool  # so `fun_induction` loses nothing


class Program(BaseModel):
    plain: list[str] = []  # the project's definitions under the goal that are not recursive
    recursive: list[str] = []
    calls: list[LoopCall] = []
    successors: list[str] = []  # equations from its deprecated definitions to their successors
    lemmas: list[str] = []  # those that were asked for, and that this Lean has
    reducible: list[str] = []  # `grind` unfolds these anyway, and refuses them as arguments
    helpers: list[str] = []  # the plain definitions that the recursive ones call

    @property
    def is_program(self) -> bool:
        """Whether it has a loop, or a specification that a definition wraps."""
        return bool(self.plain or self.calls)


class Lemma(BaseModel):
    name: str
    signature: str  # its binders, the colon and its conclusion
    induction: str  # the tactic that begins its proof
    turn: str | None = None  # the one that takes a turn of the loop, if the induction does not
    use: str | None = None  # the one that proves the goal from it
    rewrites: bool = False  # its induction hypothesis is to rewrite both sides

    @property
    def statement(self) -> str:
        return f"have {self.name} {self.signature}"


async def program(lean: Lean, state: State, lemmas: Sequence[str] = ()) -> Program:
    return await answer(lean, state, "program", Program, lemmas=lemmas) or Program()


async def invariants(lean: Lean, state: State, call: int, seconds: float) -> list[Lemma]:
    """Tested lemmas that give the goal from any state of one of `Program.calls`."""
    return await _lemmas(lean, state, "invariants", call=call, seconds=seconds)


async def contracts(lean: Lean, state: State, seconds: float) -> list[Lemma]:
    """Tested lemmas about the recursive functions. One may need those before it."""
    return await _lemmas(lean, state, "contracts", seconds=seconds)


async def generalized(lean: Lean, state: State) -> list[Lemma]:
    """The goal with variables for the states at which its recursions start. It is not tested."""
    return await _lemmas(lean, state, "generalized")


async def instances(lean: Lean, state: State) -> list[str]:
    """Steps that use a general hypothesis at terms which automation would not try."""
    return await answer(lean, state, "instances", list[str]) or []


async def _lemmas(lean: Lean, state: State, question: Question, **arguments: object) -> list[Lemma]:
    return await answer(lean, state, question, list[Lemma], **arguments) or []
