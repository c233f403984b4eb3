"""Makes a run's checkpoints: curates pairs, trains on them, and registers the result."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bestfirst.core.contracts.errors import BadRequestError
from bestfirst.core.contracts.verifier import Pair
from bestfirst.core.store.checkpoints import Checkpoint, Registry
from bestfirst.core.store.traces import Proof
from bestfirst.trainer.folder import RunFolder
from bestfirst.trainer.recipe import Recipe, Schedule, Tails
from bestfirst.trainer.rules import Histogram, histogram, middle
from bestfirst.trainer.steps import TorchStep, Triple

_LOSERS = 2  # for each step of a proof


@dataclass(frozen=True)
class Models:
    run: str
    recipe: Recipe
    folder: RunFolder
    registry: Registry

    async def base(self, pairs: list[Pair]) -> Checkpoint:
        path = self.recipe.model.base
        if path is None:
            data = self.folder.dataset("base/pairs", pairs)
            path = str(await self._step("create", "base/model", data))
        return await self._register("base", path=path)

    async def curate(
        self, label: str, judge: Checkpoint, pairs: list[Pair], tails: Tails
    ) -> tuple[list[Pair], Histogram]:
        if not pairs:
            raise BadRequestError(
                f"{label} has no proof to learn from. Raise [rollouts] or replay."
            )
        data = self.folder.dataset(f"{label}/candidates", pairs)
        out = await self._step("score", f"{label}/scores", data, judge.path, self.recipe.tuning)
        perplexities = json.loads((out / "perplexities.json").read_bytes())
        kept = middle(perplexities, tails)
        return [pairs[at] for at in kept], histogram(perplexities, kept)

    async def train(
        self,
        label: str,
        parent: Checkpoint,
        pairs: list[Pair],
        schedule: Schedule,
        proofs: list[Proof],
    ) -> Checkpoint:
        """DPO follows, on `proofs`, if the recipe has it."""
        data = [self.folder.dataset(f"{label}/pairs", pairs)]
        out = await self._step("sft", f"{label}/model", data[0], parent.path, schedule)
        if self.recipe.dpo and (triples := preferences(proofs)):
            data.append(self.folder.dataset(f"{label}/triples", triples))
            out = await self._step("dpo", f"{label}/dpo", data[1], str(out), self.recipe.dpo)
        adapter = self.recipe.model.lora_rank is not None
        return await self._register(
            label, path=str(out), adapter=adapter, parent=parent.name, data=list(map(str, data))
        )

    async def _step(
        self, kind: Any, name: str, data: Path, start: str = "", schedule: Schedule | None = None
    ) -> Path:
        out, recipe = self.folder.path / name, self.recipe
        fields = {"kind": kind, "start": start, "data": data, "out": out, "seed": recipe.seed}
        await TorchStep(**fields, model=recipe.model, schedule=schedule or recipe.tuning).run()
        return out

    async def _register(self, label: str, **fields: Any) -> Checkpoint:
        checkpoint = Checkpoint(
            name=f"{self.run}-{label}",
            run=self.run,
            tactic_tokens=self.recipe.model.tactic_tokens,
            settings=self.recipe.model_dump(mode="json"),
            **fields,
        )
        await self.registry.add(checkpoint)
        return checkpoint


def preferences(proofs: list[Proof]) -> list[Triple]:
    return [
        Triple(state=pair.state, tactic=pair.tactic, rejected=loser.tactic)
        for proof in proofs
        for pair in proof.pairs
        for loser in [each for each in proof.rejected if each.state == pair.state][:_LOSERS]
    ]
