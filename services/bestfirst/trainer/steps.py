"""Runs each piece of torch work as a program: `torchrun` can start it, and its memory is freed."""

import os
import sys
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from bestfirst.core.contracts.errors import UnavailableError
from bestfirst.core.runtime.supervisor import supervised
from bestfirst.trainer.folder import write_whole
from bestfirst.trainer.recipe import Model, Schedule

_PROGRAM = "bestfirst.trainer.learning"
DONE = "done"


class Triple(BaseModel):
    state: str
    tactic: str
    rejected: str


class TorchStep(BaseModel):
    kind: Literal["create", "score", "sft", "dpo"]
    start: str = ""  # the weights
    data: Path
    out: Path  # a folder
    model: Model
    schedule: Schedule = Schedule()
    seed: int = 0

    async def run(self) -> None:
        if (self.out / DONE).exists():
            return
        write_whole(file := self.out / "step.json", self.model_dump_json(indent=2).encode())
        spread = self.model.torchrun if self.kind in ("sft", "dpo") else []
        launcher = ["-m", "torch.distributed.run", *spread] if spread else []
        command = [sys.executable, *launcher, "-m", _PROGRAM, str(file)]
        # TRL reports each of its trainers to the hub.
        async with supervised(command, {**os.environ, "HF_HUB_DISABLE_TELEMETRY": "1"}) as process:
            if status := await process.wait():
                raise UnavailableError(f"{file} failed with status {status}. Its output says why.")
        (self.out / DONE).touch()
