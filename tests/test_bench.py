"""`bestfirst bench`: the shapes of problem files, resuming, and the report."""

import json
import signal
import subprocess

import pytest

from bestfirst.apps.bench.problems import read_plans, read_problems
from bestfirst.apps.bench.report import pass_at
from bestfirst.core.contracts.errors import BadRequestError
from lake_project import write
from support import BESTFIRST, ENDLESS, bestfirst, until

CLAIM = "theorem t (n : Nat) : n < n + 1"
DOJO = {"url": "u", "commit": "c", "file_path": "A.lean", "full_name": "t"}
SHAPES = [
    {"name": "a", "source": f"{CLAIM} := by sorry"},
    {"id": 7, "split": "test", "statement": f"{CLAIM} := by sorry"},
    {
        "name": "a",
        "header": "import Init\n",
        "informal_prefix": "/- ",
        "formal_statement": f"{CLAIM} :=",
    },
    {
        "problem_id": "g",
        "formal_statement": "broken",
        "lean4_code": f"import Init\n{CLAIM} := by\n",
    },
    {"theoremName": "c", "srcContext": "def d : Nat := sorry\n", "theoremStatement": CLAIM},
]


def jsonl(path, rows):
    path.write_text("".join(f"{json.dumps(row, ensure_ascii=False)}\n" for row in rows))
    return path


def rows_of(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def test_every_shape_is_proved_and_a_bad_row_is_named(environment, tmp_path):
    false = {"name": "<b>", "source": "example (n : Nat) : n < 5 := sorry"}
    lacking = [{"name": "m", "source": f"import Mathlib\n{CLAIM}"}] * 2
    file = jsonl(tmp_path / "in.jsonl", [SHAPES[0], {"name": "x"}, *SHAPES[1:], false, *lacking])
    run = bestfirst("bench", file, "--out", tmp_path / "out.jsonl")
    assert run.returncode == 0, run.stderr
    found = {row["id"]: row["status"] for row in rows_of(tmp_path / "out.jsonl")}
    proved = dict.fromkeys(["a", "7", "a#2", "g", "c"], "proved")
    assert found == proved | {"<b>": "not_proved", "m": "invalid", "m#2": "invalid"}
    assert (run.stderr.count(b"in.jsonl:2: "), run.stderr.count(b"`Mathlib`")) == (1, 1)
    assert run.stdout.startswith(
        b"proved: 5 of 8 (62.5%)\nnot proved: 1 (1 refuted)\n"
        b"invalid: 2\nerror: 0\nunreadable rows: 1"
    )
    assert b"lean 4." in run.stdout
    page = (tmp_path / "out.html").read_text()
    assert ("<polyline" in page, "&lt;b&gt;" in page, "<b>" in page) == (True, True, False)
    assert (page.count("<td>proved</td><td>"), page.count("<td>refuted</td>")) == (6, 1)


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\n" + text.replace("\n", "\n \n"),
        lambda text: json.dumps([json.loads(line) for line in text.split("\n")[:-1]], indent=2),
    ],
)
def test_how_a_file_was_saved_changes_nothing(tmp_path, saved):
    clean = jsonl(tmp_path / "clean.jsonl", [*SHAPES, DOJO, {"source": "-- \u2028 sorry"}])
    (other := tmp_path / "other.jsonl").write_bytes(saved(clean.read_text()).encode())
    problems = read_problems(clean, "")
    assert (len(problems.found), problems.found[5].fields) == (7, {"theorem": DOJO})
    assert read_problems(other, "") == problems


def test_a_header_goes_only_to_rows_that_have_none(tmp_path):
    problems = read_problems(jsonl(tmp_path / "in.jsonl", SHAPES), "import Std").found
    given = [problem.fields["source"].startswith("import Std\n") for problem in problems]
    assert (given, problems[4].fields["only"]) == ([True, True, False, False, True], [5])


def test_a_folder_of_lean_files(tmp_path):
    text = f"{CLAIM} := by\n  sorry\n"
    saved = "\ufeff" + text.replace("\n", "\r\n")
    write(tmp_path, {"All.lean": "import Test.a", "Test/a.lean": text, "Valid/a.lean": saved})
    first, second = read_problems(tmp_path, "").found
    assert (first.id, second.split, first.sha256) == ("Test/a", "Valid", second.sha256)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"a": {"plan": []},\n}', "Invalid JSON: trailing comma at line 2 column 1"),
        ('{"a": {"plan": ["\\u0000"]}}', "a.plan.0: contains a NUL character"),
    ],
)
def test_a_bad_plan_file_is_named_with_its_fault(tmp_path, text, cause):
    (plans := tmp_path / "plans.json").write_text(text)
    with pytest.raises(BadRequestError) as refusal:
        read_plans(plans)
    assert str(refusal.value) == f"{plans}: {cause}"


def test_plans_splits_and_attempts(server, tmp_path):
    (plans := tmp_path / "plans.json").write_text(
        '{"7": {"plan": ["have h : 0 < 1"], "progress": 0}}'
    )
    with pytest.raises(BadRequestError, match="--plans"):
        read_problems(plans, "")
    words = ["bench", jsonl(tmp_path / "in.jsonl", SHAPES), "--url", server.url, "--plans", plans]
    words += ["--out", tmp_path / "out.jsonl", "--attempts", "2", "--split"]
    assert b"There are: (none), test" in bestfirst(*words, "valid").stderr
    assert b"pass@2: 100.0%" in bestfirst(*words, "test").stdout
    assert [row["setup"]["search"]["seed"] for row in rows_of(tmp_path / "out.jsonl")] == [0, 1]
    latest = server.http.get("/jobs").json()["jobs"][0]["id"]
    assert server.http.get(f"/jobs/{latest}/request").json()["plan"] == ["have h : 0 < 1"]


def test_an_interrupted_run_resumes(server, tmp_path):
    file, out = tmp_path / "in.jsonl", tmp_path / "out.jsonl"
    jsonl(file, [SHAPES[0], {"name": "hard", "source": ENDLESS}])
    words = ["bench", file, "--url", server.url, "--out", out]
    with subprocess.Popen([BESTFIRST, *words]) as process:
        until(lambda: out.exists() and out.read_text())
        until(lambda: server.http.get("/jobs?status=running").json()["jobs"])
        process.send_signal(signal.SIGINT)
    assert server.http.get("/jobs").json()["jobs"][0]["status"] == "cancelled"
    (first,) = rows_of(out)
    out.write_text(out.read_text() + '{"name": "ha')
    jsonl(file, SHAPES[:2])
    assert b"proved: 2 of 2" in bestfirst(*words).stdout
    assert (rows_of(out)[0], len(rows_of(out))) == (first, 2)
    assert b"other options" in bestfirst(*words, "--seconds", "5").stderr
    assert (bestfirst(*words[:-1], file).returncode, rows_of(file)) == (2, SHAPES[:2])


def test_pass_at_k():
    assert [pass_at(k, 4, 1) for k in (1, 2, 4)] == [0.25, 0.5, 1]
    assert pass_at(4, 4, 0) == 0
