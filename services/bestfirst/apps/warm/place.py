"""Finds, starts and stops a project's warm services.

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
from dataclasses import dataclass
from pathlib import Path

import bestfirst
from bestfirst.core.contracts.errors import BadRequestError, SetupError
from bestfirst.core.runtime.projects import LAKEFILES

_CONFIGURATION = (*LAKEFILES, "lean-toolchain", "lake-manifest.json")
_SET_BY_LAKE = ("LEAN_PATH", "LEAN_SRC_PATH")
_POLL_SECONDS = 0.02
_START_SECONDS = 3600  # a first start may install Lean, compile the worker and launch a model
_STOP_SECONDS = 10


def _own_folder() -> Path:
    """Submitted Lean is code, so nobody else may enter it."""
    folder = Path(tempfile.gettempdir(), f"bestfirst-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    found = folder.lstat()
    if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.getuid() or found.st_mode & 0o077:
        raise SetupError(f"{folder} must be a folder that only you can enter. Or set TMPDIR.")
    return folder


@dataclass(frozen=True)
class Place:
    """Where a service keeps its files. Texts outside any project share one service."""

    folder: Path
    project: Path | None
    config: Path | None = None

    @classmethod
    def of(cls, project: Path | None, config: Path | None = None) -> "Place":
        """Other settings mean another service, so a call gets only the models that it names."""
        given = {n.upper(): value for n, value in os.environ.items() if value}
        given = {name: value for name, value in given.items() if name.startswith("BESTFIRST_")}
        named = given.pop("BESTFIRST_CONFIG", None)
        config = config or (Path(named) if named else None)
        try:
            stored = config and config.read_bytes()
        except OSError as error:
            raise SetupError(f"Cannot read the settings in {config}: {error}") from None
        facts = project, sys.prefix, sorted(given.items()), stored
        name = hashlib.sha256(ascii(facts).encode()).hexdigest()[:16]
        return cls(_own_folder() / name, project, config and config.resolve())

    @classmethod
    def at(cls, folder: Path) -> "Place":
        name = (folder / "project").read_bytes()
        return cls(folder, Path(os.fsdecode(name)) if name else None)

    @classmethod
    def all_running(cls) -> list["Place"]:
        places = [cls.at(file.parent) for file in sorted(_own_folder().glob("*/project"))]
        return [place for place in places if place.pid]

    @property
    def address(self) -> Path:
        return self.folder / "socket"

    @property
    def log(self) -> Path:
        return self.folder / "log"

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
        stamp, deadline = self._stamp(), time.monotonic() + _START_SECONDS
        started = self._start_unless_running(stamp)
        while not self._answers():
            if started and (status := started.poll()) is not None:
                said = self.log.read_text(errors="replace").strip()[-2000:]
                fault = BadRequestError if status == 2 else SetupError
                raise fault(said or "The warm service was stopped while it started.")
            if time.monotonic() > deadline:
                raise SetupError(f"The warm service does not start. Its log is {self.log}.")
            if not (started or self.pid):  # it was on its way out
                started = self._start_unless_running(stamp)
            time.sleep(_POLL_SECONDS)

    def stop(self) -> bool:
        """False if none was running. It waits for no lock, and ends a suspended service too."""
        if (pid := self.pid) is None:
            return False
        deadline = time.monotonic() + _STOP_SECONDS
        with suppress(ProcessLookupError, PermissionError):  # macOS gives the latter for zombies
            os.kill(pid, signal.SIGTERM)
            os.kill(pid, signal.SIGCONT)
            while self.pid == pid:
                if time.monotonic() > deadline:
                    os.killpg(pid, signal.SIGKILL)
                time.sleep(_POLL_SECONDS)
        return True

    def tie(self, job_id: str) -> socket.socket:
        """The service cancels the job when this connection closes, as it does if we are killed."""
        connection = socket.socket(socket.AF_UNIX)
        with suppress(OSError):  # a service that has gone has no job
            connection.connect(str(self.address))
            connection.sendall(f"GET /tie/{job_id} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
        return connection

    def _answers(self) -> bool:
        with socket.socket(socket.AF_UNIX) as probe:
            return probe.connect_ex(str(self.address)) == 0

    def _start_unless_running(self, stamp: str) -> "subprocess.Popen[bytes] | None":
        with self._turn():
            if self.pid and (self.folder / "stamp").read_text() != stamp:
                self.stop()
            return None if self.pid else self._start(stamp)

    @contextmanager
    def _turn(self) -> Iterator[None]:
        self.folder.mkdir(exist_ok=True)
        with (self.folder / "turn").open("w") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield

    def _stamp(self) -> str:
        """It changes with the project's configuration, and with our own code."""
        digest = hashlib.sha256()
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
        self.address.unlink(missing_ok=True)
        variables = {name: value for name, value in os.environ.items() if name not in _SET_BY_LAKE}
        variables["BESTFIRST_CONFIG"] = str(self.config or "")
        with (self.folder / "alive").open("w") as alive, self.log.open("w") as log:
            fcntl.flock(alive, fcntl.LOCK_EX)
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", f"{__package__}.service", self.folder],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=variables,
                pass_fds=[alive.fileno()],
                start_new_session=True,
            )
            alive.write(str(process.pid))
        return process
