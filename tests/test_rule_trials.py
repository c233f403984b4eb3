"""`doctor --rules`."""

import re
import tomllib
from pathlib import Path

from rich.console import Console

from bestfirst.apps import rule_trials
from bestfirst.core.settings import Settings
from bestfirst.tactic.builtin.rule import RULES
from bestfirst.tactic.builtin.rules import mathlib
from support import bestfirst


def test_each_rule_for_mathlib_has_a_sample():
    sampled = {
        name for rows in tomllib.loads(rule_trials.SAMPLES.read_text()).values() for name in rows
    }
    written = Path(mathlib.__file__).read_text()
    names = {rule.name for rule in RULES}
    for_mathlib = {
        name for name in names if re.search(rf'def {name}\(|fixed_rule\(\s*"{name}"', written)
    }
    assert len(for_mathlib) > 20 and for_mathlib <= sampled <= names


def test_the_rules_of_plain_lean_work_and_missing_libraries_are_named(environment):
    run = bestfirst("doctor", "--rules")
    assert (run.returncode, b"ok      omega" in run.stderr) == (0, True), run.stderr
    assert b"Mathlib is not built here" in run.stderr


def test_a_rule_that_fails_is_named_with_the_cause(environment, tmp_path, monkeypatch):
    samples = '[Init]\nomega = "(a : Nat) : a * a ≥ a"\nrfl = ": True"\nsimp = "(x : ℝ) : Gone x"'
    (file := tmp_path / "samples.toml").write_text(samples)
    monkeypatch.setattr(rule_trials, "SAMPLES", file)
    console = Console(record=True, width=500)
    assert not rule_trials.try_rules(Settings(), console)
    said = console.export_text()
    for fault in ("omega: `omega`: omega could not", "rfl: it offers no", "simp: its sample is"):
        assert f"fails   {fault}" in said
