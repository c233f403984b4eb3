"""A `sorry` for data is filled inside a proof, and never where it would choose a meaning."""

import pytest

from bestfirst.core.contracts.verifier import OpenHole
from bestfirst.search.data_holes import dependent_groups
from support import lean_complaints


@pytest.mark.parametrize(
    "source",
    [
        "def root : { n : Nat // n * n = 49 } := ⟨sorry, sorry⟩",
        "def root : Nat := by exact sorry",
        "theorem t : (sorry : Nat) = 7 := sorry",
        "theorem t : ∃ n : Nat, n = 7 := ⟨seven, sorry⟩ where seven : Nat := sorry",
        "instance : Inhabited Nat := ⟨sorry⟩",
        "example : Nat × Nat := (1, sorry)",
        "def claim : Prop := ∃ n : Nat, n = (sorry : Nat)",
    ],
)
def test_data_that_has_a_meaning_is_left(server, source):
    job = server.prove(source, 2)
    assert (job["status"], job["result"]) == ("not_proved", source)
    assert any("stands for data" in hole["reason"] for hole in job["holes"])


def test_a_witness_inside_the_proof_field_of_a_definition_is_filled(server, environment):
    job = server.prove("def nine : { n : Nat // ∃ k, k * k = n } := ⟨9, sorry, sorry⟩\n")
    assert job["result"].endswith("⟨9, 3, rfl⟩\n") or "⟨9, 3, by " in job["result"]
    assert lean_complaints(environment, job["result"]) == []


def test_a_witness_is_not_filled_without_its_proof(server):
    source = "opaque P : Nat → Prop\ntheorem t : ∃ n, P n := ⟨sorry, sorry⟩\n"
    job = server.prove(source, 3)
    assert (job["status"], job["result"]) == ("not_proved", source)
    assert [hole["status"] for hole in job["holes"]] == ["not_proved", "not_proved"]


def test_a_windows_file_gets_the_same_witness(server):
    clean = "theorem t (n : Nat) : ∃ m, n < m := ⟨sorry, sorry⟩\n\nexample : 1 < 2 := sorry\n"
    options = {"search": {"agents": 1, "reuse": False}}
    expected = server.prove(clean, **options)
    job = server.prove("\ufeff" + clean.replace("\n", "\r\n"), **options)
    assert expected["status"] == "proved"
    assert job["result"] == "\ufeff" + expected["result"].replace("\n", "\r\n")


def test_holes_that_share_data_are_one_group():
    place = {"line": 1, "column": 0, "end_line": 1, "end_column": 5, "name": "t", "goals": {}}
    kinds = [(True, []), (True, []), (False, []), (True, []), (False, [0, 1]), (False, [1])]
    holes = [
        OpenHole(**place, selected=True, unsearchable=None, is_data=data, needs=needs)
        for data, needs in kinds
    ]
    assert sorted(dependent_groups(holes)) == [[0, 1, 4, 5], [3]]
