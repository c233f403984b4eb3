"""What submitted Lean can reach. Each probe also runs unconfined, where it gets through."""

import os
import socket
from dataclasses import replace

import pytest
from rich.console import Console

from bestfirst.core.contracts.errors import SetupError
from bestfirst.core.contracts.verifier import Source
from bestfirst.core.settings import Settings
from bestfirst.verifier.environments.registry import Environments
from bestfirst.verifier.service import LeanVerifier
from bestfirst.verifier.toolchain.sandbox import Sandbox
from bestfirst.wiring.roles import require_boundary


@pytest.fixture(params=[True, False], ids=["confined", "unconfined"])
async def lean(request, environment):
    """Runs an action both in a worker and in the final check, and gives what it printed."""
    if not request.param:
        environment = replace(environment, sandbox=Sandbox(None))
    elif not environment.sandbox.bwrap:
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up(f"No sandbox here: {environment.sandbox.why_not}")
    verifier = LeanVerifier(Settings(workers=1), Environments(environment))

    async def run(action):
        source = Source(f"#eval {action}\ntheorem t : True := trivial")
        replies = await verifier.open(source), await verifier.verify(source, None)
        return " ".join(found.message for reply in replies for found in reply.diagnostics)

    run.confined = request.param
    yield run
    await verifier.close()


async def test_files_secrets_and_listeners(lean, tmp_path, monkeypatch):
    await lean(f'IO.FS.writeFile "{tmp_path}/written" "x"')
    assert (tmp_path / "written").exists() != lean.confined

    (tmp_path / "secret").write_text("hunter2")
    assert ("hunter2" in await lean(f'IO.FS.readFile "{tmp_path}/secret"')) != lean.confined

    with socket.create_server(("127.0.0.1", 0)) as listener:
        script = f"echo > /dev/tcp/127.0.0.1/{listener.getsockname()[1]}; echo status $?"
        printed = await lean(f'IO.Process.run {{cmd := "bash", args := #["-c", "{script}"]}}')
        assert ("status 1" if lean.confined else "status 0") in printed

    monkeypatch.setenv("BESTFIRST_PLANNER_API_KEY", "hunter2")
    assert await lean('IO.getEnv "BESTFIRST_PLANNER_API_KEY"') == "none none"


async def test_a_job_that_poisons_its_worker_does_not_reach_another_jobs_check(environment):
    """A worker's search path is global to its process, so a file can leave a mark there."""
    verifier = LeanVerifier(Settings(workers=1), Environments(environment))
    header = "import Lean.Util.Path\n"
    look = Source(f"{header}#eval (·.length) <$> Lean.searchPathRef.get\ndef a := 1")
    try:
        await verifier.open(Source(f"{header}#eval Lean.searchPathRef.set []"))
        assert (await verifier.open(look)).diagnostics[0].message == "0"
        assert (await verifier.verify(look, None)).diagnostics[0].message != "0"
    finally:
        await verifier.close()


def test_without_a_sandbox_only_a_container_may_listen_beyond_loopback():
    none, console = Sandbox(None, "it is off"), Console(record=True)
    with pytest.raises(SetupError, match="BESTFIRST_SANDBOX=container"):
        require_boundary(Settings(), none, "0.0.0.0", Console())
    require_boundary(Settings(sandbox="container"), none, "0.0.0.0", console)
    assert "There is no sandbox" in console.export_text()
