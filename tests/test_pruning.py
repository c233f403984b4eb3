"""Links and builds leave the cache weeks after their last use, and never while they are in use."""

import os
import subprocess
import sys
import time
from contextlib import contextmanager

from rich.console import Console

from bestfirst.core.runtime.pruning import prune
from bestfirst.core.settings import Settings
from bestfirst.verifier.environments import programs
from lake_project import write

USE = """\
import os, pathlib
from bestfirst.core.runtime.pruning import mark_used
mark_used(pathlib.Path(os.environ["FOLDER"]))
"""


def last_used(folder, days):
    write(folder, {".complete": "", "inner/file": ""})
    folder.with_name(f"{folder.name}.lock").touch()
    os.utime(folder, (then := time.time() - days * 86400, then))
    return folder


def left(parent):
    return sorted(each.name for each in parent.iterdir() if not each.name.startswith(".users"))


@contextmanager
def living(code="", *words, **variables):
    command = [sys.executable, "-c", f"{code}\nprint(flush=True)\ninput()", *words]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env=os.environ | variables, **pipes) as process:
        try:
            assert process.stdout.readline() == b"\n"
            yield
        finally:
            process.kill()


def test_a_start_prunes_what_is_old_but_not_its_own_build(environment, tmp_path):
    settings = Settings(cache_dir=tmp_path, lean_backend="portable")
    own = last_used(programs.programs_folder(environment.toolchain, settings), 99)
    for kind in ("programs", "links"):
        last_used(tmp_path / kind / "recent", 29)
        last_used(tmp_path / kind / "old", 31)
    kept = write(tmp_path / "toolchains/lean", {"file": "x"})
    (tmp_path / "links/old/inner/link").symlink_to(kept)
    programs.on_toolchain(environment.toolchain, settings, Console(quiet=True))
    assert left(tmp_path / "links") == ["recent", "recent.lock"]
    assert left(tmp_path / "programs") == [own.name, f"{own.name}.lock", "recent", "recent.lock"]
    assert (kept / "file").read_text() == "x"


def test_a_use_renews_a_folder_and_a_live_process_keeps_it(tmp_path):
    folder = last_used(tmp_path / "build", 99)
    with living(USE, FOLDER=str(folder)):
        pass
    prune(tmp_path)
    assert folder.exists()
    with living(USE, FOLDER=str(folder)):
        last_used(folder, 99)
        prune(tmp_path)
        assert (folder / "inner/file").exists()
    prune(tmp_path)
    assert (left(tmp_path), left(tmp_path / ".users")) == ([], [])


def test_a_process_of_an_earlier_release_keeps_its_folders(tmp_path):
    build, farm = (last_used(tmp_path / name, 99) for name in ("build", "farm"))
    with living("", str(build / "worker"), LEAN_PATH=f"{farm}:other"):
        prune(tmp_path)
        assert (build.exists(), farm.exists()) == (True, True)
    prune(tmp_path)
    assert left(tmp_path) == []
