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
from bestfirst.trainer.scores.rounds import beyond_chance, split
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


@pytest.mark.parametrize(
    ("won", "lost", "tries", "gained"),
    [
        (0, 0, 1, False),
        (1, 0, 1, False),
        (4, 0, 1, False),  # p = 0.0625
        (5, 0, 1, True),  # 0.031
        (5, 0, 2, False),
        (6, 1, 1, False),  # 0.0625
        (7, 1, 1, True),  # 0.035
        (20, 12, 1, False),  # 0.11
        (0, 9, 1, False),
        (700, 600, 1, True),
    ],
)
def test_a_gain_counts_only_beyond_chance(won, lost, tries, gained):
    both = {f"both {n}" for n in range(40)}
    before, after = both | {f"lost {n}" for n in range(lost)}, both | set(map(str, range(won)))
    assert beyond_chance(before, after, tries) is gained


@pytest.fixture
def project(environment, tmp_path):
    def module(name):
        return "".join(
            f"theorem {name}{n} (a : Nat) : a + {n} = {n} + a := by omega\n" for n in "12345"
        )

    lakefile = 'name = "p"\ndefaultTargets = ["P"]\n[[lean_lib]]\nname = "P"\nglobs = ["P.+"]\n'
    files = {"lakefile.toml": lakefile, "P/A.lean": module("a"), "P/B.lean": module("b")}
    build(environment, project := write(tmp_path / "p", files))
    return project


def test_adapting_resumes_and_writes_its_file_only_after_a_gain_beyond_chance(project, tmp_path):
    def adapt():
        return bestfirst("adapt", project, "--seconds", "30", data_dir=tmp_path / "data")

    assert b"Held out: 5 of 5 proved, and 5 before" in adapt().stderr
    # The run resumes from this record of what the old scores proved.
    (baseline,) = (tmp_path / "data").glob("training/*/0/proved.json")
    proved = json.loads(baseline.read_text())
    for before in (4, 1, 0):
        assert not (project / PROJECT_FILE).exists()
        baseline.write_text(json.dumps(proved[:before]))
        assert f"Held out: 5 of 5 proved, and {before} before".encode() in adapt().stderr
    assert (project / PROJECT_FILE).read_text() == (
        baseline.parents[1] / "1/scores.json"
    ).read_text()
    with running(tmp_path / "data") as server:
        assert server.http.get("/jobs").json()["jobs"] == []  # the practice has its own owner
    (project / PROJECT_FILE).write_text("{")
    run = adapt()
    assert (run.returncode, b"is damaged" in run.stderr) == (2, True)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [({}, -0.03), ({"scores": "default"}, -0.03), ({"scores": "off"}, -0.08)],
)
def test_a_projects_scores_are_used_unless_scores_are_off(project, tmp_path, settings, expected):
    (project / PROJECT_FILE).write_text("\ufeff" + json.dumps({"rules": {"omega": {"": 0.05}}}))
    with running(tmp_path, project=project, **settings) as server:

        def score(**search):
            text = "example (a : Nat) : a < a + 1 := sorry"
            job = server.prove(
                text,
                search={"temperature": 0, "reuse": False, "agents": 1, **search},
                budget={"expansions": 1},
            )
            tried = server.http.get(f"/jobs/{job['id']}/tree").json()["nodes"][0]["tried"]
            return next(each["score"] for each in tried if each["rule"] == "omega")

        assert (score(), score(scores="off")) == (pytest.approx(expected), -0.08)
        (project / PROJECT_FILE).write_text("{")
        detail = server.prove("example : True := sorry")["detail"]
        assert ("is damaged" in (detail or "")) is (settings.get("scores") != "off")
