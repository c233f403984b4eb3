"""The tutorial's commands give what it says they do."""

import re

from support import ROOT
from warm import machine


def test_the_tutorial(environment, tmp_path):
    blocks = re.findall(r"```(sh|text)\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.S)
    script = "".join(text for kind, text in blocks if kind == "sh")
    with machine(environment.toolchain) as here:
        run = here.run(tmp_path, "bash", "-ec", f"exec 2>&1\n{script}")
    printed = " ".join(run.stdout.split())
    promised = [line for kind, text in blocks if kind == "text" for line in text.splitlines()]
    assert promised
    assert [line for line in promised if " ".join(line.split()) not in printed] == [], run.stdout
    assert run.returncode == 0
