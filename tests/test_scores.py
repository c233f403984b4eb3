"""Learned scores: what they learn, what they cannot hold, and adapting to a project."""

import json
import random

import pytest

from bestfirst.core.contracts.jobs import Tree
from bestfirst.core.contracts.policy import Candidate
from bestfirst.core.scores import PROJECT_FILE, Scores, read_scores
from bestfirst.search.scoring import DEFAULT
from bestfirst.trainer.problems import UNSEEN, problems_in
from bestfirst.trainer.scores.examples import examples_of
from bestfirst.trainer.scores.fit import fit
from bestfirst.trainer.scores.rounds import split
from lake_project import build, write
from support import bestfirst, running


def step(rule, outcome, children=(), tactic="t", seconds=0.01):
    fields = {"tactic": tactic, "score": -1, "policy": "p", "rule": rule, "in_proof": False}
    return fields | {"outcome": outcome, "children": children, "seconds": seconds}


def tree(*nodes):
    return Tree(
        nodes=[{"id": n, "hole": 0, "goal": g, "tried": t} for n, (g, *t) in enumerate(nodes)]
    )


def test_a_step_has_helped_if_its_goals_were_proved():
    found = tree(
        ("⊢ a", step("good", "open", [1]), step("unknown", "open", [2]), step("killed", "crash")),
        ("⊢ b", step("bad", "error"), step("closer", "closed")),
        ("⊢ c", step("loop", "open", [2])),
    )
    labels = {each.rule: each.helped for example in examples_of(found) for each in example.tried}
    assert labels == {"good": True, "bad": False, "closer": True, "unknown": False, "loop": False}


def test_it_learns_which_rule_fits_which_goal_at_what_cost_and_keeps_no_single_proof():
    chance, searches = random.Random(0), {}
    for number in range(200):
        word = chance.choice(["length", "gcd"])
        fitting, other = ("lists", "numbers") if word == "length" else ("numbers", "lists")
        tried = (
            step(fitting, "closed", tactic=f"simp [shared, secret_{number}]"),
            step(other, "error"),
        )
        slow = step("slow", "error", seconds=3), step("quick", "error")
        searches[str(number)] = examples_of(tree((f"⊢ {word} only_{number}", *tried, *slow)))
    scores = fit(Scores(), searches)
    offered = [Candidate("t", -1, "p", rule=rule) for rule in ("lists", "numbers", "quick", "slow")]
    lists, numbers, quick, slow = (c.score for c in scores.applied("⊢ length x", offered))
    assert (lists > numbers, quick > slow, scores.lemmas["shared"] > 0) == (True, True, True)
    assert "secret" not in (text := scores.model_dump_json())
    assert "only_" not in text


@pytest.mark.parametrize("seed", range(5))
def test_scores_only_reorder_what_is_offered(seed):
    chance, scores = random.Random(seed), read_scores(DEFAULT.read_text())
    rules = [None, *scores.rules]
    offered = [
        Candidate(f"t{n}", -5 * chance.random(), "p", rule=chance.choice(rules)) for n in range(50)
    ]
    for old, new in zip(offered, scores.applied("a : Nat\n⊢ a ≤ a", offered), strict=True):
        assert (new.tactic, new.score <= 0, old.rule or new == old) == (
            old.tactic,
            True,
            old.rule or True,
        )
    assert DEFAULT.stat().st_size < 1_000_000


def test_a_problem_has_nothing_of_its_proof_and_modules_are_held_out_whole(environment):
    problems = problems_in(environment.toolchain.sources / "Init/Data/Option", None, 5000)
    practice, held_out = split(problems)
    assert not {p.module for p in practice} & {p.module for p in held_out}
    assert all(p.source.endswith(":= by sorry\n") and len(p.source) == p.end + 12 for p in problems)
    assert "Init.Data.Option.Attach" in {p.module for p in problems} & set(UNSEEN["benchmarks"])


def test_adapting_resumes_and_its_file_is_used_only_if_it_gained(environment, tmp_path):
    def module(name):
        return "".join(
            f"theorem {name}{n} (a : Nat) : a + {n} = {n} + a := by omega\n" for n in "12"
        )

    lakefile = 'name = "p"\ndefaultTargets = ["P"]\n[[lean_lib]]\nname = "P"\nglobs = ["P.+"]\n'
    files = {"lakefile.toml": lakefile, "P/A.lean": module("a"), "P/B.lean": module("b")}
    build(environment, project := write(tmp_path / "p", files))
    runs = [
        bestfirst("adapt", project, "--seconds", "30", data_dir=tmp_path / "data") for _ in "12"
    ]
    for run in runs:
        assert b"Held out: 2 of 2 proved, and 2 before" in run.stderr, run.stderr
    assert not (project / PROJECT_FILE).exists()
    (project / PROJECT_FILE).write_text("\ufeff" + json.dumps({"rules": {"omega": {"": -1.25}}}))
    with running(tmp_path / "data", project=project) as server:
        assert len(server.http.get("/jobs").json()["jobs"]) == 0  # the practice has its own owner

        def score(**search):
            text = "example (a : Nat) : a < a + 1 := sorry"
            job = server.prove(
                text,
                search={"temperature": 0, "reuse": False, "agents": 1, **search},
                budget={"expansions": 1},
            )
            tried = server.http.get(f"/jobs/{job['id']}/tree").json()["nodes"][0]["tried"]
            return next((each["score"] for each in tried if each["rule"] == "omega"), None)

        assert (score(scores="off"), score() in (None, pytest.approx(-1.33))) == (-0.08, True)
        (project / PROJECT_FILE).write_text("{")
        assert "is damaged" in server.prove("example : True := sorry")["detail"]
    run = bestfirst("adapt", project, data_dir=tmp_path / "data")
    assert (run.returncode, b"is damaged" in run.stderr) == (2, True)
