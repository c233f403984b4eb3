"""Aesop's and Batteries' tactics, in a built Lake project that `AESOP_PROJECT` names."""

import os
from pathlib import Path

import pytest
from rich.console import Console

from bestfirst.core.contracts.jobs import JobStatus
from bestfirst.core.contracts.policy import Proposal
from bestfirst.core.settings import Settings
from bestfirst.tactic.builtin.policy import BuiltinPolicy
from bestfirst.verifier.environments.registry import prepare_environment
from support import Scripted, verifier_with, work_on

pytestmark = pytest.mark.skipif("AESOP_PROJECT" not in os.environ, reason="no AESOP_PROJECT")


@pytest.fixture(scope="module", params=["worker", "portable"])
async def verifier(request):
    settings, project = Settings(lean_backend=request.param), Path(os.environ["AESOP_PROJECT"])
    async with verifier_with(prepare_environment(settings, Console(), project)) as verifier:
        yield verifier


class OnlyAesop(BuiltinPolicy):
    async def propose(self, query):
        offered = (await super().propose(query)).candidates
        return Proposal(
            [each for each in offered if each.rule in ("aesop", "conjunction", "omega")]
        )


async def test_aesop_closes_a_goal_and_is_not_left_to_warn(verifier):
    text = """import Aesop
opaque P : Nat → Prop
theorem t (n : Nat) (h : ∀ k, P k) : P n ∧ 3 * n + 1 ≠ 6 := by sorry"""
    status, report = await work_on(verifier, Settings(), [], text, OnlyAesop())
    assert (status, report.warnings) == (JobStatus.PROVED, [])
    assert report.holes[0].proof == "constructor\n· aesop\n· omega"


async def test_the_tactics_of_batteries_run_and_pass_the_check(verifier):
    text = "import Batteries\ntheorem t (p : Prop) (h : ¬¬p) : p ∧ p := by sorry"
    policy = Scripted("split_ands", "exact h hn", "by_contra hn")
    status, report = await work_on(verifier, Settings(), [], text, policy)
    assert (status, "by_contra" in report.result) == (JobStatus.PROVED, True)
