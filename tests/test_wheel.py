"""The built wheel, installed and used outside the checkout."""

import subprocess
import sys
import sysconfig
import venv

from language_server import project_with_tactic
from support import ROOT
from warm import machine, over_stdio, said

TEXT = "import Bestfirst\ntheorem t (a : Nat) : a < a + 1 := by bestfirst\n"


def installed(folder):
    """It borrows the tests' packages, but not their `.pth` file that names the checkout."""
    pip = [sys.executable, "-m", "pip", "--quiet"]
    build = ["wheel", "--no-deps", "--no-build-isolation", "--wheel-dir", folder, ROOT]
    subprocess.run([*pip, *build], check=True)
    venv.create(folder / "venv")
    (packages,) = (folder / "venv").glob("lib/*/site-packages")
    install = ["--python", folder / "venv/bin/python", "install", "--no-deps", "--no-index"]
    subprocess.run([*pip, *install, *folder.glob("*.whl")], check=True)
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    return folder / "venv/bin/bestfirst"


async def test_the_tactic_fix_and_the_agents_server_work_from_it(environment, tmp_path):
    program = installed(tmp_path)
    with machine(environment.toolchain, program) as here:
        project = project_with_tactic(here, tmp_path, TEXT)
        assert "Try this" in here.run(project, "lake", "build").stdout
        (project / "Demo.lean").write_text("theorem t (a : Nat) : a < a + 1 := by rfl\n")
        assert here.run(project, "bestfirst", "fix").returncode == 0
        async with over_stdio(here, project) as client:
            assert (await said(client, "verify", path="Demo.lean")).startswith("valid")
        (service,) = here.processes()
        assert service.cmdline()[0].startswith(str(tmp_path))
