"""`/prove` on files as people write them. Plain `lean` judges every result."""

import re

import pytest

from support import ENDLESS, cases, lean_complaints, name_of


def keeps_the_rest(source, result):
    pieces = [re.escape(piece.strip()) for piece in re.split(r"\bsorry\b|(?=--.*\s*\Z)", source)]
    return re.fullmatch(rf"\s*{'.*?'.join(pieces)}.*", result, re.DOTALL)


@pytest.mark.parametrize("case", cases("prove", "holes", having="expect"), ids=name_of)
def test_case(server, environment, case):
    job = server.prove(case["source"], 30 if "proved" in case["expect"] else 1.5)
    assert job["status"] in case["expect"], case["why"]
    for hole, allowed in zip(job["holes"], case.get("holes", ()), strict=False):
        assert hole["status"] in allowed
    assert case.get("warns", "") in " ".join(job["warnings"])
    if job["status"] == "invalid":
        assert job["diagnostics"]
    if job["status"] == "proved":
        assert keeps_the_rest(case["source"], job["result"])
        assert lean_complaints(environment, job["result"]) == []


DOUBLE = "def dbl : Nat → Nat\n  | 0 => 0\n  | n + 1 => dbl n + 2\n"
# The goal `dbl n = 2 * n` takes several lines, which is what makes a place hard to fill.
PLACES = {
    "bullet": "theorem t (n) : dbl n = 2 * n ∧ True := by\n  constructor\n  · sorry\n  · trivial\n",
    "have-in-bullet": "theorem t (n) : dbl n = 2 * n ∧ True := by\n  constructor\n"
    "  · have h : dbl n = 2 * n := by sorry\n    exact h\n  · trivial\n",
    "unfocused": "theorem t (n) : dbl n = 2 * n ∧ True := by\n  constructor\n  sorry\n  trivial\n",
    "semicolons": "theorem t : ∀ n, dbl n = 2 * n := by intro n; sorry -- why\n",
    "two-on-a-line": "theorem t (n m) : dbl n = 2 * n ∧ dbl m = m + m := ⟨by sorry, sorry⟩\n",
    "argument": "theorem t (n) : 2 * n = dbl n := Eq.symm sorry\n",
    "term-body": "theorem t (n) : dbl n = 2 * n :=\n  sorry\n",
    "alternative": "theorem t (n) (b : Bool) : dbl n = 2 * n := by\n  cases b with\n"
    "  | true => sorry\n  | false =>\n    sorry\n",
    "several-goals": "theorem t (n) : dbl n = 2 * n ∧ 1 < 2 := by\n  constructor <;> sorry\n",
    "calc": "theorem t (n) : dbl n = n + n :=\n  calc dbl n = 2 * n := by sorry\n"
    "    _ = n + n := sorry\n",
    "field": "def even (n) : { k // k = 2 * n } where\n  val := dbl n\n  property := sorry\n",
    "under-open": "open Nat in\nexample (n) : dbl n = 2 * n := by sorry\n",
    "termination": "def log (n : Nat) : Nat := if h : n = 0 then 0 else log (n / 2) + 1\n"
    "termination_by n\ndecreasing_by sorry\n",
    "bare-with-comment": "theorem t (n) : dbl n = 2 * n -- to do\n",
    "astral": "theorem t (𝓝 : Nat) : dbl 𝓝 = 2 * 𝓝 := by sorry\n",
}


@pytest.mark.parametrize("place", PLACES)
def test_a_proof_fits_its_place(server, environment, place):
    job = server.prove(DOUBLE + PLACES[place])
    assert job["status"] == "proved", job["holes"]
    assert keeps_the_rest(DOUBLE + PLACES[place], job["result"])
    assert lean_complaints(environment, job["result"]) == []
    assert not re.search(r" $", job["result"], re.MULTILINE)


def test_a_file_saved_on_windows_gives_the_same_result(server):
    clean = DOUBLE + "\n\ntheorem t (n) : dbl n = 2 * n := by sorry\n"
    options = {"search": {"agents": 1}}
    expected = server.prove(clean, **options)["result"]
    job = server.prove("\ufeff" + clean.replace("\n", "\r\n"), **options)
    assert job["result"] == "\ufeff" + expected.replace("\n", "\r\n")


def test_a_proof_has_no_dead_steps_or_unused_lemmas(server):
    job = server.prove(DOUBLE + "theorem t (n : Nat) (h : dbl n = 4) : dbl n + 1 = 5 := by sorry")
    assert job["holes"][0]["proof"] == "omega"
    job = server.prove(DOUBLE + "theorem t (n : Nat) : [dbl n].length = 1 ∧ n - n = 0 := by sorry")
    assert "dbl" not in job["holes"][0]["proof"]


def test_a_proof_that_rests_on_a_sorry_is_conditional(server):
    source = "opaque f : Nat → Nat\n@[simp] theorem f_zero (n) : f n = 0 := by sorry\n"
    job = server.prove(source + "theorem t : f 3 + f 4 = 0 := by sorry\n", only=["t"])
    first, second = job["holes"]
    assert (job["status"], first["status"]) == ("not_proved", "skipped")
    assert (second["status"], second["rests_on"]) == ("conditional", ["f_zero"])
    assert job["result"].startswith(source)


def test_a_later_hole_may_use_an_earlier_one(server):
    source = DOUBLE + "@[simp] theorem a (n) : dbl n = 2 * n := sorry\n"
    job = server.prove(source + "theorem b (n) : dbl (dbl n) = 4 * n := sorry\n")
    assert [hole["status"] for hole in job["holes"]] == ["proved", "proved"]


BROKEN = "def bad : Nat := true\ntheorem far : 1 < 2 := sorry\ntheorem near : bad = bad := sorry\n"


@pytest.mark.parametrize(
    ("only", "status"),
    [
        ([], "invalid"),
        (["far"], "proved"),
        ([2], "proved"),
        (["near"], "invalid"),
        (["absent"], "invalid"),
        ([40], "invalid"),
    ],
)
def test_only_sets_unrelated_errors_aside(server, only, status):
    job = server.prove(BROKEN, only=only)
    assert job["status"] == status
    assert [(found["line"], found["column"]) for found in job["diagnostics"]] == [(1, 17)]


def test_a_failed_search_reports_open_goals_and_its_budget(server):
    source = "opaque p : Nat → Prop\ntheorem t : ∀ n, n = n ∧ p n := by sorry"
    job = server.prove(source, 5, planner="off", budget={"passes": 2}, search={"seed": 7})
    assert "n : Nat\n⊢ n = n ∧ p n" in job["holes"][0]["open_goals"]
    assert job["result"] == source
    assert job["usage"]["passes"] == 2
    assert (job["setup"]["lean"][:2], job["setup"]["search"]["seed"]) == ("4.", 7)


def test_holes_that_take_turns_each_get_the_time_for_one_hole(server):
    source = ENDLESS + DOUBLE + "theorem after (n) : dbl n = n * 2 := by sorry\n"
    job = server.prove(source, 600, budget={"seconds_each": 300, "hole_seconds": 4})
    assert [hole["status"] for hole in job["holes"]] == ["not_proved", "proved"]


def test_a_statement_deeper_than_leans_default_limit_passes_the_check(server, environment):
    term = "f (" * 600 + "a" + ")" * 600
    statement = f"theorem deep (f : Nat → Nat) (a) (h : False) : {term} = a"
    source = f"set_option maxRecDepth 100000\n{statement} := by sorry\n"
    job = server.prove(source)
    assert (job["status"], lean_complaints(environment, job["result"])) == ("proved", [])


def test_a_repeated_request_is_answered_from_the_store(server):
    source = DOUBLE + "theorem again (n) : dbl n = n + n := by sorry\n"
    first, second = server.prove(source), server.prove(source)
    assert second["result"] == first["result"]
    assert (second["usage"]["tactics"], second["usage"]["cache_hits"]) == (0, 1)
    assert server.prove(source, search={"reuse": False})["usage"]["cache_hits"] == 0


def test_the_trace_marks_the_steps_of_the_checked_proof(server):
    job = server.prove(DOUBLE + "theorem traced : ∀ n, dbl n = n * 2 := by sorry\n")
    nodes = server.http.get(f"/jobs/{job['id']}/tree").json()["nodes"]
    assert nodes[0]["goal"] == job["holes"][0]["goal"]
    tried = [step for node in nodes for step in node["tried"]]
    assert {step["outcome"] for step in tried} >= {"open", "closed", "error"}
    (first,) = [step for step in nodes[0]["tried"] if step["in_proof"]]
    assert first["policy"] == "builtin"
    assert all(any(s["in_proof"] for s in nodes[child]["tried"]) for child in first["children"])
