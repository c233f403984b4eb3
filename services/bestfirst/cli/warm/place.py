"""Finds, starts and stops a project's warm service.

It uses only the standard library, since the tactic waits for these imports on every use.
"""

import fcntl
import hashlib
import os
import signal
import socket
import stat
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import bestfirst
from bestfirst.core.contracts.errors import BadRequestError, SetupError

LAKEFILES = ("lakefile.lean", "lakefile.toml")
_CONFIGURATION = (*LAKEFILES, "lean-toolchain", "lake-manifest.json")
_SET_BY_LAKE = ("LEAN_PATH", "LEAN_SRC_PATH")
_POLL_SECONDS = 0.02
_STOP_SECONDS = 15


def project_around(path: Path) -> Path | None:
    folders = [path.resolve(), *path.resolve().parents]
    return next((f for f in folders if any((f / name).is_file() for name in LAKEFILES)), None)


def _own_folder() -> Path:
    """Submitted Lean is code, so nobody else may enter it."""
    folder = Path(tempfile.gettempdir(), f"bestfirst-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    found = folder.lstat()
    if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.getuid() or found.st_mode & 0o077:
        raise SetupError(f"{folder} must be a folder that only you can enter. Or set TMPDIR.")
    return folder


class Place:
    """Where a project's service keeps its files. Texts outside any project share one service."""

    def __init__(self, project: Path | None) -> None:
        self.project = project
        name = hashlib.sha256(os.fsencode(project or "")).hexdigest()[:16]
        self.folder = _own_folder() / name
        self.socket, self.log = self.folder / "socket", self.folder / "log"

    @classmethod
    def all_running(cls) -> list["Place"]:
        names = [file.read_bytes() for file in sorted(_own_folder().glob("*/project"))]
        places = [cls(Path(os.fsdecode(name)) if name else None) for name in names]
        return [place for place in places if place.pid]

    @property
    def pid(self) -> int | None:
        """The service holds a lock for as long as it lives, so a stale id is never given."""
        with suppress(FileNotFoundError), (self.folder / "alive").open("rb") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return int(file.read() or 0) or None
        return None

    def ensure(self) -> None:
        """Returns once a service that is up to date takes connections."""
        stamp = self._stamp()
        with self._turn():
            if self.pid and (self.folder / "stamp").read_text() != stamp:
                self._stop()
            self._await_socket(None if self.pid else self._start(stamp))

    def stop(self) -> bool:
        """False if none was running."""
        with self._turn():
            return self._stop()

    @contextmanager
    def _turn(self) -> Iterator[None]:
        self.folder.mkdir(exist_ok=True)
        with (self.folder / "turn").open("w") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield

    def _stamp(self) -> str:
        """It changes with the project's configuration, and with our own code."""
        digest = hashlib.sha256(os.fsencode(sys.executable))
        for file in (self.project / name for name in _CONFIGURATION) if self.project else ():
            digest.update(file.read_bytes() if file.is_file() else b"\0")
        for root in bestfirst.__path__:
            for folder, _, names in sorted(os.walk(root)):
                own = [name for name in sorted(names) if not name.endswith(".pyc")]
                digest.update(b"".join(b"%d" % Path(folder, n).stat().st_mtime_ns for n in own))
        return digest.hexdigest()

    def _start(self, stamp: str) -> "subprocess.Popen[bytes]":
        (self.folder / "stamp").write_text(stamp)
        (self.folder / "project").write_bytes(os.fsencode(self.project or ""))
        self.socket.unlink(missing_ok=True)
        variables = {name: value for name, value in os.environ.items() if name not in _SET_BY_LAKE}
        with (self.folder / "alive").open("w") as alive, self.log.open("w") as log:
            fcntl.flock(alive, fcntl.LOCK_EX)
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", f"{__package__}.service", self.project or ""],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=variables,
                pass_fds=[alive.fileno()],
                start_new_session=True,
            )
            alive.write(str(process.pid))
        return process

    def _await_socket(self, process: "subprocess.Popen[bytes] | None") -> None:
        while True:
            with socket.socket(socket.AF_UNIX) as probe:
                if probe.connect_ex(str(self.socket)) == 0:
                    return
            if process is None and not self.pid:  # it was on its way out
                process = self._start(self._stamp())
            elif process and (status := process.poll()) is not None:
                fault = BadRequestError if status == 2 else SetupError
                raise fault(self.log.read_text(errors="replace").strip()[-2000:])
            time.sleep(_POLL_SECONDS)

    def _stop(self) -> bool:
        if (pid := self.pid) is None:
            return False
        deadline = time.monotonic() + _STOP_SECONDS
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGTERM)
            while self.pid:
                if time.monotonic() > deadline:
                    os.killpg(pid, signal.SIGKILL)
                time.sleep(_POLL_SECONDS)
        return True
