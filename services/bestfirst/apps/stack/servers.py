"""A Postgres and a Redis of our own, on loopback, for `bestfirst stack` and for the tests."""

import os
import secrets
import shutil
import socket
from dataclasses import dataclass
from pathlib import Path

from rich.console import Console

from bestfirst.core.runtime import conda
from bestfirst.core.settings import Settings
from bestfirst.verifier.toolchain.find import run


@dataclass(frozen=True)
class LocalServer:
    command: list[str]
    port: int
    url: str


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def redis_server(settings: Settings, console: Console) -> LocalServer:
    """It keeps nothing on disk: whatever it holds can be made again."""
    program = _programs("redis-server", "redis-server", settings, console) / "redis-server"
    port, password = free_port(), secrets.token_hex(16)
    command = [str(program), "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    command += ["--requirepass", password, "--loglevel", "warning"]
    return LocalServer(command, port, f"redis://:{password}@127.0.0.1:{port}/0")


def postgres_server(folder: Path, settings: Settings, console: Console) -> LocalServer:
    """The database in `folder`, which is made on first use."""
    programs = _programs("postgres", "postgresql =18", settings, console)
    # Postgres refuses to run as root. In a user namespace, root's files belong to another user.
    prefix = ["unshare", "--map-user=1000"] if os.geteuid() == 0 else []
    password, data = folder / "password", folder / "data"

    def create() -> None:
        folder.chmod(0o700)
        password.write_text(secrets.token_hex(16))
        options = ["--username=bestfirst", f"--pwfile={password}", "--auth=scram-sha-256"]
        run([*prefix, programs / "initdb", *options, "--encoding=UTF8", "--no-locale", data])

    conda.make_once(folder, console, create)
    port = free_port()
    command = [*prefix, str(programs / "postgres"), "-D", str(data), "-h", "127.0.0.1"]
    command += ["-p", str(port), "-k", "", "-c", "max_connections=200"]
    url = f"postgresql://bestfirst:{password.read_text()}@127.0.0.1:{port}/postgres"
    return LocalServer(command, port, url)


def _programs(name: str, package: str, settings: Settings, console: Console) -> Path:
    if found := shutil.which(name):
        return Path(found).parent
    return conda.install(settings.cache_dir / "servers" / name, [package], console) / "bin"
