"""Plain `lean`, as the judge of a result and as the yardstick of its time."""

import subprocess
import time

from rich.console import Console

from bestfirst.core.settings import Settings
from bestfirst.verifier.environments.registry import prepare_environment


class PlainLean:
    def __init__(self, project=None):
        environment = prepare_environment(Settings(), Console(stderr=True), project)
        self.command = [environment.toolchain.prefix / "bin/lean", "--stdin", "--json"]
        self.variables = environment.variables

    def seconds(self, text):
        """Fails unless Lean accepts the text, with no `sorry`."""
        start = time.perf_counter()
        run = subprocess.run(
            self.command, input=text.encode(), env=self.variables, capture_output=True
        )
        assert run.returncode == 0 and b'"hasSorry"' not in run.stdout, run.stdout.decode()
        return time.perf_counter() - start
