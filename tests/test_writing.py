"""Writing to users' files loses nothing, and `undo` takes it back."""

import os
import random
import signal
from pathlib import Path

import pytest

from bestfirst.apps.writing.journal import Journal, undo
from bestfirst.apps.writing.target import Target
from damage import damaged, sample
from lake_project import write
from support import ENDLESS, until
from warm import LAKEFILE, machine

EASY = "theorem easy (a : Nat) : a < a + 1 := sorry\n"
DRAFT = """\
theorem work (a b : Nat) (h : a ≤ b) : a < b + 1 := by
  stop
  induction h using my_new_principle with
  | base k => exact idea_one k
"""


@pytest.fixture(scope="module")
def here(environment):
    with machine(environment.toolchain) as made:
        yield made


def project_of(folder, text, **more):
    files = {f"Demo/{name}.lean": each for name, each in more.items()}
    return write(folder, {"lakefile.toml": LAKEFILE, "Demo.lean": text, **files})


def target_of(folder, text):
    (file := folder / "A.lean").write_bytes(text.encode())
    return Target(file, text, Journal(folder), lambda _: [])


@pytest.mark.parametrize("seed", range(30))
def test_proofs_merge_with_edits_and_undo_keeps_the_edits(tmp_path, seed):
    chance = random.Random(seed)
    end = chance.choice(["\n", "\r\n"])
    lines = [f"theorem t{at} : P {at} := sorry{end}" for at in range(12)]
    filled, edited = (set(chance.sample(range(0, 12, 2), 3)) for _ in range(2))
    target = target_of(tmp_path, "".join(lines))

    def text(filled, edited):
        return "".join(
            line.replace("sorry", "mine" if at in edited else "ours" if at in filled else "sorry")
            for at, line in enumerate(lines)
        )

    target.file.write_bytes(text((), edited).encode())
    target.save(text(filled, ()))
    assert target.file.read_bytes() == text(filled, edited).encode()
    assert len(target.unsaved) == len(filled & edited)
    undo(tmp_path, tmp_path)
    assert target.file.read_bytes() == text((), edited).encode()


def test_undo_leaves_a_file_that_has_changed_and_keeps_its_old_text(tmp_path):
    target = target_of(tmp_path, "old\n")
    target.save("new\n")
    target.file.write_text("newer\n")
    (undone,) = undo(tmp_path, tmp_path)
    assert target.file.read_text() == "newer\n"
    assert Path(undone.refusal.rpartition(" is in ")[2]).read_text() == "old\n"


def test_a_read_only_file_is_not_replaced_and_a_hard_link_is_not_cut(tmp_path):
    target = target_of(tmp_path, "old\n")
    (other := tmp_path / "B.lean").hardlink_to(target.file)
    target.file.chmod(0o444)
    target.save("new\n")
    assert (target.file.read_text(), "read-only" in target.why_unsaved) == ("old\n", True)
    target.file.chmod(0o644)
    target.save("new\n")
    assert (other.read_text(), target.why_unsaved) == ("new\n", None)


@pytest.mark.parametrize(("backend", "seed"), [("worker", 2), ("portable", 3)])
def test_fix_changes_only_damaged_proofs_and_undo_gives_the_same_bytes(
    here, tmp_path, backend, seed
):
    file = damaged(sample("\r\n" if seed % 2 else "\n"), seed, count=2)
    (path := project_of(tmp_path, "") / "Demo.lean").write_bytes(file.text.encode())
    run = here.run(tmp_path, "bestfirst", "fix", "--seconds", "10", BESTFIRST_LEAN_BACKEND=backend)
    assert "repaired" in run.stderr, run.stderr
    assert file.is_kept_in(path.read_bytes().decode())
    assert here.run(tmp_path, "bestfirst", "undo").returncode == 0
    assert path.read_bytes() == file.text.encode()
    assert here.run(tmp_path, "bestfirst", "undo").returncode == 1


def test_a_draft_that_is_replaced_is_shown_and_can_be_had_back(here, tmp_path):
    (file := tmp_path / "Draft.lean").write_text(DRAFT)
    state = {"XDG_STATE_HOME": str(tmp_path / "state")}
    run = here.run(tmp_path, "bestfirst", "prove", "Draft.lean", "--repair", "--write", **state)
    assert (run.returncode, "-   | base k => exact idea_one k" in run.stderr) == (0, True)
    assert "idea_one" not in file.read_text()
    assert here.run(tmp_path, "bestfirst", "undo", **state).returncode == 0
    assert file.read_text() == DRAFT


def test_a_proof_is_saved_at_once_and_an_edit_in_mid_run_is_kept(here, tmp_path):
    file = project_of(tmp_path, EASY + ENDLESS) / "Demo.lean"
    with here.start(tmp_path, "bestfirst", "fix", "--seconds", "600") as process:
        until(lambda: file.read_text().count("sorry") == 1)
        file.write_text(edited := "-- a note\n" + file.read_text())
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
    assert file.read_text() == edited


def test_a_file_is_put_back_if_its_importer_no_longer_builds(here, tmp_path):
    importer = """\
import Demo.Easy
/-- info: 'easy' depends on axioms: [sorryAx] -/
#guard_msgs in #print axioms easy
"""
    project_of(tmp_path, importer, Easy=EASY)
    run = here.run(tmp_path, "bestfirst", "fix", "Demo/Easy.lean")
    assert (run.returncode, (tmp_path / "Demo/Easy.lean").read_text()) == (1, EASY), run.stderr
    assert "Demo.lean does not build with them" in run.stderr
    assert "+theorem easy" in run.stderr
    assert here.run(tmp_path, "lake", "build", "--no-build").returncode == 0


def test_an_importer_is_built_only_after_a_write_and_may_have_been_broken(here, tmp_path):
    project_of(tmp_path, "import Demo.Easy\ndef n : Nat := true\n", Easy=EASY, Done="def m := 1\n")
    (tmp_path / "Demo/User.lean").write_text("import Demo.Done\n")
    run = here.run(tmp_path, "bestfirst", "fix", "Demo/Easy.lean", "Demo/Done.lean")
    assert (run.returncode, "sorry" in (tmp_path / "Demo/Easy.lean").read_text()) == (0, False)
    built = {file.stem for file in (tmp_path / ".lake/build").rglob("*.olean")}
    assert built == {"Easy", "Done"}


def test_no_proof_rests_on_a_theorem_that_was_refuted_in_another_file(here, tmp_path):
    bad = "def f (n : Nat) := n + 1\n@[simp] theorem bad (n : Nat) : f n = n := sorry\n"
    user = "import Demo.Bad\ntheorem t (n : Nat) : n ≤ f n := by\n  exact Nat.old_name n\n"
    run = here.run(project_of(tmp_path, user, Bad=bad), "bestfirst", "fix")
    assert (run.returncode, "1 false, 1 repaired" in run.stderr) == (1, True), run.stderr
    (tmp_path / "Demo/Bad.lean").write_text(bad.partition("@[simp]")[0])
    assert here.run(tmp_path, "lake", "build", "--wfail").returncode == 0


def test_what_lake_accepts_is_not_repaired_and_what_it_warns_of_is_not_passed(here, tmp_path):
    good = '-- stop\ntheorem b : ∃ s : String, s ≠ "" := ⟨include_str "data.txt", by decide⟩\n'
    write(project_of(tmp_path, good), {"data.txt": "x"})
    run = here.run(tmp_path, "bestfirst", "fix")
    assert (run.returncode, "Nothing to do" in run.stderr) == (0, True), run.stderr
    (tmp_path / "Demo.lean").write_text(good + "theorem a : 1 = 2 := sorryAx _ false\n")
    assert here.run(tmp_path, "bestfirst", "fix", "--check").returncode == 1
    (tmp_path / "Demo.lean").write_text("\ufeff" + good)
    run = here.run(tmp_path, "bestfirst", "fix")
    assert (run.returncode, "byte-order mark" in run.stderr) == (2, True)


def test_a_hidden_admit_and_a_linked_file_are_found_past_a_named_pipe(here, tmp_path):
    (outside := tmp_path / "Outside.lean").write_text(EASY.replace("sorry", "by admit"))
    project = project_of(tmp_path / "p", "import Demo.Link\n" + EASY.replace("easy", "b"), No="")
    write(project, {"lakefile.toml": "leanOptions = { warn.sorry = false }\n" + LAKEFILE})
    (project / "Demo/Link.lean").symlink_to(outside)
    os.mkfifo(project / "pipe")
    run = here.run(project, "bestfirst", "fix", "--check")
    assert (run.returncode, "1 repaired, 1 filled" in run.stderr) == (1, True), run.stderr
    assert list((project / ".lake/bestfirst").glob("scratch")) == []


def test_a_folder_named_like_a_dependency_makes_no_import_cycle(here, tmp_path):
    files = {"Base": "import Std.Data.HashMap\n", "Std/Data/HashMap": "import Demo.Base\n"}
    run = here.run(
        project_of(tmp_path, "import Demo.Std.Data.HashMap\n", **files), "bestfirst", "fix"
    )
    assert run.returncode == 0, run.stderr


def test_two_runs_at_once_both_succeed(here, tmp_path):
    project_of(tmp_path, EASY)
    runs = [here.start(tmp_path, "bestfirst", "fix") for _ in range(2)]
    said = [run.communicate(timeout=300)[1].decode() for run in runs]
    assert [run.returncode for run in runs] == [0, 0], said
    assert sum("Nothing to do" in each for each in said) == 1
