"""Deletes the folders of our cache that no process has used for weeks.

A folder's modification time is its last use. A process also lists the folders that it uses in a
file of its own, which it keeps locked until it ends, so that a long run never loses one.
"""

import fcntl
import os
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import TextIO

import psutil

KEEP_DAYS = 30
_USERS = ".users"  # the folder of those lists
_DOOMED = ".doomed-"  # the start of the name of a folder that is being deleted


def mark_used(folder: Path) -> None:
    """Keeps the folder for as long as this process lives. Call this before making or reading it."""
    with suppress(OSError), _exclusively(folder.parent):  # a read-only cache is never pruned
        print(folder.name, file=_own_list(folder.parent, os.getpid()), flush=True)
        os.utime(folder)


def prune(parent: Path) -> None:
    """Deletes each unused folder in `parent`, with the lock file of `make_once`."""
    with suppress(OSError):
        with _exclusively(parent):
            for folder in _unused(parent):
                # Renaming is atomic, so that nobody finds a folder that is half deleted.
                folder.rename(parent / f"{_DOOMED}{uuid.uuid4().hex}")
                Path(f"{folder}.lock").unlink(missing_ok=True)
        for folder in parent.glob(f"{_DOOMED}*"):
            shutil.rmtree(folder, ignore_errors=True)


def _unused(parent: Path) -> list[Path]:
    listed, oldest = set(_listed(parent)), time.time() - KEEP_DAYS * 86400
    folders = [each for each in parent.glob("[!.]*") if each.is_dir() and each.name not in listed]
    old = [folder for folder in folders if folder.stat().st_mtime < oldest]
    running = _running() if old else ""
    return [folder for folder in old if str(folder) not in running]


def _listed(parent: Path) -> Iterator[str]:
    """The names on the lists of live processes. The list of one that has ended is deleted."""
    for file in (parent / _USERS).iterdir():
        with file.open(encoding="utf-8") as names:
            try:
                fcntl.flock(names, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                yield from names.read().splitlines()
            else:
                file.unlink()


def _running() -> str:
    """Every process's command and Lean path. An earlier release shares the cache without lists."""
    found = [process.info for process in psutil.process_iter(["cmdline", "environ"])]
    commands = [word for each in found for word in each["cmdline"] or ()]
    return " ".join([*commands, *((each["environ"] or {}).get("LEAN_PATH", "") for each in found)])


@cache
def _own_list(parent: Path, pid: int) -> TextIO:
    """It stays open, since closing it would release the lock."""
    names = (parent / _USERS / f"{pid}-{uuid.uuid4().hex}").open("a", encoding="utf-8")
    fcntl.flock(names, fcntl.LOCK_EX)
    return names


@contextmanager
def _exclusively(parent: Path) -> Iterator[None]:
    (parent / _USERS).mkdir(parents=True, exist_ok=True)
    with (parent / f"{_USERS}.lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
