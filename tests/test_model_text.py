"""Cleaning, shortening and settings: the parts that need no model."""

import subprocess
import sys

import pytest

from bestfirst.core.contracts.errors import SetupError
from bestfirst.core.settings import Settings, load_settings
from bestfirst.tactic.models.cleaning import is_banned, tactic_in
from bestfirst.tactic.models.shortening import shorten

BANNED = ["sorry", "exact ⟨sorry, h⟩", "simp <;> admit", "(native_decide)", "exact (sorry).1"]
BANNED += ["decide  +native", "exact sorryAx _ false", 'simp ["--"]; sorry', "exact 1+sorry"]
HARMLESS = ["exact h_sorry", "exact Foo.admit", "exact admitted", "simp [sorry']", "decide"]
HARMLESS += [
    "exact h.1.admit",
    "rfl -- not sorry",
    'exact f "sorry"',
    "exact sorry₁",
    "exact αadmit",
]


@pytest.mark.parametrize("tactic", BANNED + HARMLESS)
def test_bans_go_by_whole_tokens(tactic):
    assert is_banned(tactic, Settings().banned_tactics) == (tactic in BANNED)


@pytest.mark.parametrize(
    ("text", "prefix", "tactic"),
    [
        (" omega\n", "", "omega"),
        ("  cases h\n  · rfl", "", "cases h\n· rfl"),
        ("⊢ p:::omega", "", "omega"),
        ("⊢ p:::rw [h]", "rw", "rw [h]"),
        ("⊢ p", "", None),
        (" [h]", "rw", "rw [h]"),
        ("", "rfl", "rfl"),
        ("", "rw ", None),
        ("exact a ::: b", "", "exact a ::: b"),
        (" \n", "", None),
        ("-- only a comment", "", None),
        ("exact \ufffd", "", None),
        ("rfl\0", "", None),
    ],
)
def test_a_sample_becomes_a_tactic(text, prefix, tactic):
    assert tactic_in(text, "⊢ p", prefix) == tactic


def test_shortening_drops_later_goals_then_the_longest_hypotheses():
    long = "big :\n  " + "x + " * 40 + "0 = 0"
    first = f"case a\nx : Nat\n{long}\nh : x < 3\n⊢ x < 4"
    state = f"{first}\n\ncase b\n⊢ True"
    assert shorten(state, len(state)) == state
    assert shorten(state, len(state) - 1) == first
    assert shorten(state, 100) == "case a\nx : Nat\nh : x < 3\n⊢ x < 4"


@pytest.mark.parametrize("limit", [64, 65, 200, 1001])
def test_a_long_target_loses_its_middle(limit):
    short = shorten("x : Nat\n⊢ start" + " + x" * 1000 + " = end", limit)
    assert limit - 1 <= len(short) <= limit
    assert short.startswith("x : Nat\n⊢ start") and " ⋯ " in short and short.endswith("= end")


def test_urls_alone_choose_vllm(monkeypatch):
    assert load_settings().chosen_backend == "builtin"
    monkeypatch.setenv("BESTFIRST_MODEL_URL", "http://a.invalid:1, http://b.invalid/v1")
    assert (load_settings().chosen_backend, len(load_settings().model_url)) == ("vllm", 2)
    assert load_settings(backend="builtin").chosen_backend == "builtin"


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ({"model": "m"}, "needs model_url"),
        ({"backend": "vllm"}, "either"),
        ({"vllm_launch": True, "model_url": "http://a.invalid"}, "either"),
        ({"vllm_launch": True, "backend": "ollama"}, "does not go"),
        ({"model_url": "a.invalid:8000"}, "model_url"),
        ({"model_url": "http://me:hunter2@a.invalid"}, "takes no credentials"),
        ({"model_api_key": "hunter2\nx"}, "printable"),
    ],
)
def test_settings_that_cannot_work_are_refused(flags, cause):
    with pytest.raises(SetupError, match=cause) as caught:
        load_settings(**flags)
    assert "hunter2" not in str(caught.value)


def test_the_program_does_not_import_torch():
    code = "import sys, bestfirst.cli.main, bestfirst.tactic.factory; print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
