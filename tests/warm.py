"""Runs commands in a project, with warm services that only the test can see."""

import subprocess
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil
from mcp import Client, StdioServerParameters

from support import BESTFIRST, variables

LAKEFILE = 'name = "demo"\ndefaultTargets = ["Demo"]\n[[lean_lib]]\nname = "Demo"\n'


@dataclass
class Machine:
    variables: dict

    def start(self, folder, *words, **more):
        pipe = subprocess.PIPE
        return subprocess.Popen(
            words, cwd=folder, env=self.variables | more, stdin=pipe, stdout=pipe, stderr=pipe
        )

    def run(self, folder, *words, **more):
        options = {"cwd": folder, "env": self.variables | more, "capture_output": True}
        return subprocess.run(words, **options, text=True, timeout=1200)

    def processes(self):
        """The warm services."""
        found = psutil.process_iter(["cmdline", "environ"])
        return [
            process
            for process in found
            if "bestfirst.apps.warm.service" in (process.info["cmdline"] or ())
            if (process.info["environ"] or {}).get("TMPDIR") == self.variables["TMPDIR"]
        ]


@contextmanager
def machine(toolchain, program=BESTFIRST):
    with tempfile.TemporaryDirectory() as scratch:  # a socket's path must be short
        own = variables(workers=2) | {"TMPDIR": scratch, "COLUMNS": "200"}
        own["PATH"] = f"{Path(program).parent}:{toolchain.prefix / 'bin'}:{own['PATH']}"
        made = Machine(own)
        try:
            yield made
        finally:
            made.run(scratch, "bestfirst", "stop", "--all")


def over_stdio(here, folder, **more):
    words = {"command": "bestfirst", "args": ["mcp"]}
    return Client(StdioServerParameters(**words, env=here.variables | more, cwd=folder))


async def said(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    return ("Error: " if result.is_error else "") + result.content[0].text
