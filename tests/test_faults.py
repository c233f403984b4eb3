"""Lean processes that are killed, and callers that leave."""

import asyncio
import signal
import threading
from contextlib import suppress

import httpx
import psutil
import pytest

from bestfirst.core.contracts import questions
from bestfirst.core.contracts.errors import OverLimitError, UnavailableError
from bestfirst.core.contracts.verifier import Source
from bestfirst.core.settings import Settings
from bestfirst.tactic.builtin.policy import BuiltinPolicy
from bestfirst.verifier import isolated
from bestfirst.verifier.environments.registry import Environments
from bestfirst.verifier.processes.process import LeanProcess
from support import first_state, gone, running, until, verifier_with, work_on

SOURCE = """\
def Far (n : Nat) : Prop := ∃ k, k * k = n + 1522755
theorem near {n} (h : n = 1) : Far n := ⟨1234, by omega⟩
theorem a : Far 1 := by sorry
theorem b (n : Nat) : n < 3 := by sorry
"""


class Killer:
    """Kills every Lean process of one verifier, as a request of one kind is sent."""

    def __init__(self, monkeypatch, op, calls, number=signal.SIGKILL):
        self.kills, self.seen = 0, 0
        others, call = set(psutil.Process().children(recursive=True)), LeanProcess.call

        def kill():
            self.kills += 1
            for process in set(psutil.Process().children(recursive=True)) - others:
                with suppress(psutil.NoSuchProcess):
                    process.send_signal(number)

        async def watched(process, request, *rest):
            if request["op"] == op:
                self.seen += 1
                if self.seen in calls:
                    kill()
            return await call(process, request, *rest)

        monkeypatch.setattr(LeanProcess, "call", watched)


@pytest.fixture
async def own(environment):
    async with verifier_with(environment) as verifier:
        yield verifier


STAGES = [
    *[("header", 1), ("load", 1), ("load", 2), ("open", 1), ("open", 2), ("outline", 1)],
    *[("run", 1), ("premises", 1), ("refute", 1), ("export", 1), ("export", 2), ("judge", 1)],
    *[("export", 4), ("judge", 2)],
]


@pytest.mark.parametrize(("op", "call"), STAGES)
async def test_no_verdict_changes_when_all_of_lean_is_killed(own, monkeypatch, op, call):
    killer = Killer(monkeypatch, op, {call})
    status, report = await work_on(own, Settings(), [], SOURCE, BuiltinPolicy(), planner="off")
    assert killer.kills == 1
    assert (status, [hole.status for hole in report.holes]) == ("not_proved", ["proved", "refuted"])


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM, signal.SIGSEGV])
@pytest.mark.parametrize("op", ["open", "export", "judge"])
async def test_verify_survives_one_signal(own, monkeypatch, op, number):
    killer = Killer(monkeypatch, op, {1}, number)
    found = await own.verify(Source("theorem t : 1 < 2 := by decide"), None)
    assert (killer.kills, found.valid) == (1, True), found.reason


@pytest.mark.parametrize("op", ["open", "export", "judge", "premises"])
async def test_lean_that_is_always_killed_gives_no_verdict(own, monkeypatch, op):
    Killer(monkeypatch, op, range(1, 100))
    source = "theorem t (a b : Nat) : a * b = b * a := sorry"
    with pytest.raises(UnavailableError, match="killed"):
        await questions.premises(own, (await first_state(own, source))[0])
        await own.verify(Source(source), "exact Nat.mul_comm a b")


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("#eval (IO.Process.exit 7 : IO Unit)", "stopped"),
        ("#eval IO.sleep 600000", "_seconds"),
        ("#eval (List.range 100000000).length", "worker_memory_mb"),
    ],
)
async def test_a_file_that_is_too_much_gets_its_own_message(environment, command, cause):
    limits = {"load_seconds": 8, "check_seconds": 8, "worker_memory_mb": 300}
    async with verifier_with(environment, **limits) as verifier:
        source = Source(f"{command}\nexample : True := sorry")
        opened, found = await asyncio.gather(verifier.open(source), verifier.verify(source, None))
    assert (cause in opened.problem, cause in found.reason) == (True, True)


def test_work_ends_when_its_caller_leaves(environment, tmp_path):
    with running(tmp_path, workers=1) as server:
        during = []
        for number in range(3):
            body = {"source": f"#eval IO.sleep {600_000 + number}\ndef a := 1"}
            threading.Timer(0.5, lambda: during.extend(server.descendants())).start()
            with pytest.raises(httpx.ReadTimeout):
                server.http.post("/verify", json=body, timeout=1)
        reply = server.http.post("/verify", json={"source": "def a := 1"}, timeout=60)
        assert reply.json()["valid"]
        until(lambda: any(map(gone, during)))


async def test_keys_take_turns_at_a_checker(environment, monkeypatch):
    monkeypatch.setattr(isolated, "_prctl", lambda *_: None)
    monkeypatch.setattr(isolated, "_end_descendants", lambda: None)
    monkeypatch.setattr(isolated, "_PLACE_SECONDS", 600)
    checker = isolated.IsolatedChecker(Settings(), Environments(environment))

    async def admitted(owner):
        with suppress(OverLimitError):
            async with checker.lend("verify", owner):
                return True
        return False

    async with checker.lend("verify", "a"):
        assert not await admitted("b")
    assert [await admitted(owner) for owner in "abaa"] == [False, True, True, True]
