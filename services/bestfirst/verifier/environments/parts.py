"""The worker's optional parts, and the self-tests that a new build must pass.

A part can compile on a new Lean and still give wrong answers there.
"""

import asyncio
import math
import tempfile
import time
from collections.abc import Awaitable, Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from bestfirst.core.contracts.errors import UnavailableError
from bestfirst.core.contracts.outline import Outline, Premises
from bestfirst.core.contracts.verifier import Outcome, Question, RunOptions, Source, State
from bestfirst.core.settings import Settings
from bestfirst.verifier.backends.stepper import Stepper
from bestfirst.verifier.check.compiler import Compilers
from bestfirst.verifier.check.kernel import KernelCheck
from bestfirst.verifier.processes.imports import ImportFailedError, Imports
from bestfirst.verifier.processes.pool import Pool
from bestfirst.verifier.processes.process import (
    LeanProcess,
    OutOfMemoryError,
    OverdueError,
    RefusedError,
)
from bestfirst.verifier.project.environment import Environment

REQUIRED = "Core"  # stepping and the check
_FILE = """\
def flip' : List Nat → List Nat
  | [] => []
  | x :: xs => flip' xs ++ [x]
theorem holds (xs : List Nat) : flip' (flip' xs) = xs := sorry
theorem fails (xs : List Nat) : flip' xs = xs := sorry
example (p q : Prop) : (p ∧ q) = (q ∧ p) := sorry
example (xs : List Nat) : xs.foldl (fun n _ => n + 1) 0 = xs.length := sorry
"""
_HOLDS, _FAILS, _LOGIC, _LOOP = (State(Source(_FILE), goal) for goal in range(4))
_SECONDS = 120  # far more than any of them needs


class _WatchedPool(Pool):
    """Remembers its processes, since its callers turn a timeout or a death into an answer."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.started: list[LeanProcess] = []

    async def start_bare(self, *arguments: Any, **options: Any) -> LeanProcess:
        self.started.append(process := await super().start_bare(*arguments, **options))
        return process

    def take_mishaps(self) -> list[UnavailableError]:
        found = [process.mishap for process in self.started if process.mishap]
        for process in self.started:
            process.mishap = None
        return found


class _Trial:
    def __init__(self, environment: Environment) -> None:
        self.settings = Settings.model_construct(workers=1, tactic_seconds=_SECONDS)
        self.pool = _WatchedPool(self.settings)
        self.imports = Imports(environment, "")
        self.stepper = Stepper(self.pool, self.settings, self.imports)

    async def is_valid(self, text: str) -> bool:
        compilers = Compilers(self.pool, self.settings)
        check = KernelCheck(self.pool, compilers, self.settings, self.imports, Source(text))
        return (await check.verify_file()).valid

    async def ask(self, state: State, question: Question, **arguments: object) -> Any:
        return await self.stepper.ask(state, question, arguments)


async def _steps_and_checks(trial: _Trial) -> bool:
    steps = await trial.stepper.run(_LOGIC, ["rfl", "ext", "simp [and_comm]"], RunOptions())
    unchecked = "set_option debug.skipKernelTC true\ntheorem t : 1 = 2 := by decide +kernel"
    return (
        [step.outcome for step in steps] == [Outcome.ERROR, Outcome.OPEN, Outcome.CLOSED]
        and await trial.is_valid("theorem t (n : Nat) : n < n + 1 := by omega")
        and not await trial.is_valid(unchecked)
    )


async def _outlines(trial: _Trial) -> bool:
    outline = Outline.model_validate(
        await trial.ask(_HOLDS, "outline", tactics=["omega", "absent"])
    )
    found = outline.definitions[0].name, outline.locals[0].is_recursive, outline.tactics
    return found == ("flip'", True, ["omega"])


async def _selects(trial: _Trial) -> bool:
    with tempfile.TemporaryDirectory(dir=trial.imports.environment.indexes[-1]) as scratch:
        request = {"op": "index", "modules": [["Init", "Core"]], "path": f"{scratch}/index"}
        async with trial.pool.writer(trial.imports, Path(scratch)) as process:
            await process.call(request, _SECONDS)
        reply = await trial.ask(_LOGIC, "premises", indexes=[request["path"]])
    return any("comm" in step.name for step in Premises.model_validate(reply).steps)


async def _conjectures(trial: _Trial) -> bool:
    step = "induction xs with\n| nil => rfl\n| cons x xs ih => ?_\nsimp [flip']"
    rows = await trial.ask(_HOLDS.after(step, 0), "conjecture", explore=False, seconds=_SECONDS)
    return any("++" in row["statement"] for row in rows or ())


async def _refutes(trial: _Trial) -> bool:
    arguments = {"cases": 100, "seconds": _SECONDS, "ignored": [], "declaration": True}
    return [bool(await trial.ask(s, "refute", **arguments)) for s in (_FAILS, _HOLDS)] == [
        True,
        False,
    ]


async def _infers(trial: _Trial) -> bool:
    rows = await trial.ask(_LOOP, "invariants", call=0, seconds=_SECONDS)
    return any("acc" in row["signature"].rpartition("(h :")[2] for row in rows or ())


async def _restores(trial: _Trial) -> bool:
    snapshots, imports = trial.pool.snapshots, trial.imports
    snapshots.note_import(imports, math.inf)
    await snapshots.make(imports, partial(trial.pool.save_imports, imports))
    texts = [
        f"theorem t{n} (xs : List Nat) : (xs ++ []).length < xs.length + {n} := by simp"
        for n in (0, 1)
    ]
    found = [await trial.is_valid(text) for text in texts]  # the first may have started before
    return found == [False, True] and snapshots.file(imports) is not None


@dataclass(frozen=True)
class Part:
    title: str
    questions: tuple[Question, ...]
    self_test: Callable[[_Trial], Awaitable[bool]]


# By their module in `lean/Bestfirst/`.
PARTS = {
    "Outline": Part("The outline of goals", ("outline", "identify", "values"), _outlines),
    "Premises": Part(
        "Lemma selection",
        ("premises", "similar_names", "background", "declaration", "matching"),
        _selects,
    ),
    "Conjecture": Part("Conjecturing", ("conjecture",), _conjectures),
    "Refute": Part("Refutation", ("refute",), _refutes),
    "Programs": Part(
        "The inference of invariants",
        ("program", "invariants", "contracts", "generalized", "instances"),
        _infers,
    ),
    "Snapshots": Part("Starting from a snapshot of the imports", (), _restores),
}


@dataclass
class SelfTests:
    """The reasons, by part."""

    failed: dict[str, str] = field(default_factory=dict)  # with a wrong answer
    unfinished: dict[str, str] = field(default_factory=dict)  # which says nothing about the part


def run_self_tests(environment: Environment, parts: Collection[str]) -> SelfTests:
    tests = {REQUIRED: _steps_and_checks} | {name: PARTS[name].self_test for name in parts}

    async def run_all() -> SelfTests:
        trial, found = _Trial(environment), SelfTests()
        try:
            for name, test in tests.items():
                try:
                    if reason := await _wrong_answer(trial, test):
                        found.failed[name] = reason
                except UnavailableError as error:
                    found.unfinished[name] = (
                        "could not finish its self-test, which runs again at the next start: "
                        + _first_line(error)
                    )
                if REQUIRED in found.unfinished:  # the worker is not used, so waiting gains nothing
                    break
        finally:
            await trial.pool.close()
        return found

    with ThreadPoolExecutor(1) as thread:  # the caller's thread may have an event loop running
        return thread.submit(asyncio.run, run_all()).result()


async def _wrong_answer(trial: _Trial, test: Callable[[_Trial], Awaitable[bool]]) -> str | None:
    """Why the test fails, if it does. Raises if Lean ran out of time or memory, or died."""
    trial.pool.take_mishaps()
    start = time.monotonic()
    try:
        reason = None if await test(trial) else "fails its self-test."
    except (RefusedError, ImportFailedError, ValueError, LookupError) as error:
        reason = f"fails its self-test: {_first_line(error)}"
    for mishap in trial.pool.take_mishaps():
        # Work is repeated after a kill or a crash. A limit can also pass for an expected "no".
        if reason or isinstance(mishap, OverdueError | OutOfMemoryError):
            raise mishap
    if time.monotonic() - start >= _SECONDS:  # a part that is out of time answers with nothing
        raise UnavailableError("Lean did not answer in time.")
    return reason


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0]
