import subprocess
import sys

import pytest
from rich.console import Console

import settings_page
from bestfirst.core.contracts.errors import SetupError
from bestfirst.core.runtime import conda
from bestfirst.core.settings import Settings, load_settings
from bestfirst.verifier.toolchain import find as toolchain
from support import ROOT, bestfirst


def test_prove_prints_the_finished_file(environment, tmp_path):
    (file := tmp_path / "A.lean").write_text("theorem t (n : Nat) : n < n + 1 := by\n  sorry\n")
    run = bestfirst("prove", file)
    assert run.returncode == 0, run.stderr
    assert run.stdout.startswith(b"theorem t") and b"sorry" not in run.stdout
    assert "sorry" in file.read_text()


def test_write_keeps_line_ends_mark_mode_and_links(server, tmp_path):
    text = (
        "\ufefftheorem a : 1 = 2 := by sorry\r\n\r\ntheorem b (p) (h : p) : p ∨ p := by sorry\r\n"
    )
    (file := tmp_path / "A.lean").write_bytes(text.encode())
    file.chmod(0o640)
    (link := tmp_path / "Link.lean").symlink_to(file)
    run = bestfirst("prove", link, "--only", "b", "--write", "--url", server.url)
    assert (run.returncode, run.stdout) == (0, b"")
    written = file.read_bytes().decode()
    assert written.startswith(text[: text.rindex(" sorry")]) and written.count("sorry") == 1
    assert written.count("\n") == written.count("\r\n")
    assert (file.stat().st_mode & 0o777, link.is_symlink()) == (0o640, True)


@pytest.mark.parametrize(
    ("content", "code", "message"),
    [
        (b"theorem t : 1 = 2 := by sorry", 1, "A.lean:1:24: t: "),
        (b"\ntheorem t : 1 = x.y.z := by sorry", 2, "A.lean:2:16: error: "),
        ("theorem t : True := sorry".encode("utf-16"), 2, "save it as UTF-8"),
        (b"theorem t : True := sorry\0", 2, "NUL"),
        (None, 2, "No such file"),
    ],
)
def test_exit_codes(server, tmp_path, content, code, message):
    file = tmp_path / "A.lean"
    if content:
        file.write_bytes(content)
    run = bestfirst("prove", file, "--seconds", "1", "--url", server.url)
    assert (run.returncode, message in run.stderr.decode()) == (code, True), run.stderr


def test_a_lean_that_cannot_run_is_our_fault(tmp_path):
    (file := tmp_path / "A.lean").write_text("example : True := sorry")
    run = bestfirst("prove", file, lean=tmp_path / "nothing")
    assert (run.returncode, b"Cannot run" in run.stderr) == (3, True)


def test_doctor(environment, tmp_path):
    assert bestfirst("doctor").returncode == 0
    run = bestfirst("doctor", cache_dir=tmp_path, lean="managed")
    assert (run.returncode, b"bestfirst setup" in run.stderr) == (1, True)
    assert not list(tmp_path.iterdir())


def test_the_service_imports_no_heavy_library():
    code = (
        "import sys, bestfirst.apps.serve; print({'torch', 'transformers', 'ray'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", code]) == b"set()\n"


def test_flags_beat_variables_which_beat_the_file(tmp_path, monkeypatch):
    (file := tmp_path / "b.toml").write_bytes(
        b"\xef\xbb\xbfport = 1\r\nworkers = 2\r\nmax_holes = 3\r\n"
    )
    monkeypatch.setenv("BESTFIRST_WORKERS", "5")
    monkeypatch.setenv("BESTFIRST_PORT", "6")
    settings = load_settings(config=file, port=7, host=None)
    assert (settings.port, settings.workers, settings.max_holes) == (7, 5, 3)
    file.write_text("wrokers = 1")
    with pytest.raises(SetupError, match="wrokers"):
        load_settings(config=file)
    file.write_text("port = 1\nworkers")
    with pytest.raises(SetupError, match=r"b\.toml: Expected '='"):
        load_settings(config=file)


def test_the_settings_page_is_current():
    page = (ROOT / "docs/settings.md").read_text()
    assert page == settings_page.page(), "run `make docs`"
    assert [name for name in Settings.model_fields if f"| `{name}` |" not in page] == []


def test_an_interrupted_installation_starts_again(tmp_path):
    folder = tmp_path / "tool"

    def interrupted():
        (folder / "half").touch()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        conda.make_once(folder, Console(), interrupted)
    conda.make_once(folder, Console(), (folder / "whole").touch)
    conda.make_once(folder, Console(), interrupted)
    assert [path.name for path in folder.glob("[!.]*")] == ["whole"]


def test_a_mac_without_elan_is_told_how_to_get_it(tmp_path, monkeypatch):
    monkeypatch.setattr("platform.system", lambda: "Darwin")
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(SetupError, match=r"elan-init\.sh"):
        toolchain.ensure_toolchain(Settings(cache_dir=tmp_path, lean=None), Console())


def test_a_lean_on_the_path_is_used(environment, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(environment.toolchain.prefix / "bin"))
    assert (
        toolchain.find_toolchain(Settings(cache_dir=tmp_path, lean=None)) == environment.toolchain
    )
