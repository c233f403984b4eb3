"""Extracts a library's modules, and splits them so that nothing held out reaches training."""

import asyncio
import random
from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import accumulate
from pathlib import Path
from typing import TypeVar

from rich.progress import Progress

from bestfirst.core.contracts.errors import BadRequestError, BestfirstError
from bestfirst.core.contracts.verifier import Extracted, Pair, Source, Verifier, as_searched
from bestfirst.core.runtime.files import read_text
from bestfirst.core.runtime.tasks import each_of
from bestfirst.core.store.records import TRAINER
from bestfirst.core.store.traces import Proof
from bestfirst.trainer.folder import RunFolder
from bestfirst.trainer.recipe import Corpus

T = TypeVar("T")
_AT_ONCE = 64  # the verifier decides how many of them run


@dataclass(frozen=True)
class Problem:
    id: str
    line: int
    _text: str
    end: int  # of its statement
    environment: str | None = None  # if it has one of its own

    @property
    def module(self) -> str:
        return self.id.partition(":")[0]

    @property
    def source(self) -> str:
        """Its file up to the theorem, so a prover sees only what its author saw."""
        return f"{self._text[: self.end]}:= by sorry\n"


@dataclass(frozen=True)
class Splits:
    cold_start: list[Pair]
    practice: list[Problem]
    held_out: list[Problem]
    held_goals: frozenset[str]

    def admits(self, proof: Proof) -> bool:
        return self.held_goals.isdisjoint(pair.state for pair in proof.pairs)


def modules_of(corpus: Corpus, root: Path) -> dict[str, dict[str, Path]]:
    """Each split's files, by their module names."""
    paths = {".".join(p.relative_to(root).with_suffix("").parts): p for p in root.rglob("*.lean")}

    def matching(patterns: list[str], but: list[str]) -> dict[str, Path]:
        return {
            name: path
            for name, path in sorted(paths.items())
            if any(fnmatchcase(name, pattern) for pattern in patterns)
            and not any(fnmatchcase(name, pattern) for pattern in (*but, ".*"))
        }

    barred = [*corpus.exclude, *corpus.held_out]
    splits = {
        "cold_start": matching(corpus.cold_start, barred),
        "practice": matching(corpus.practice, barred),
        "held_out": matching(corpus.held_out, corpus.exclude),
    }
    for name, found in splits.items():
        if getattr(corpus, name) and not found:
            raise BadRequestError(f"No module under {root} is left for corpus.{name}.")
    return splits


async def extract(
    corpus: Corpus, root: Path, seed: int, verifier: Verifier, folder: RunFolder, progress: Progress
) -> Splits:
    splits = await asyncio.to_thread(modules_of, corpus, root)
    texts = {name: read_text(path) for split in splits.values() for name, path in split.items()}
    bar = progress.add_task("Extracting", total=len(texts))

    async def module(name: str) -> list[Extracted]:
        async def ask() -> list[Extracted]:
            try:
                return await verifier.extract(
                    Source(texts[name], corpus.environment, owner=TRAINER)
                )
            except BestfirstError as error:
                error.args = (f"{name} cannot be extracted (corpus.exclude skips it): {error}",)
                raise

        theorems = await folder.once(f"modules/{name}", list[Extracted], ask)
        progress.advance(bar)
        for theorem in theorems:
            theorem.pairs = [
                Pair(state=as_searched(p.state), tactic=p.tactic) for p in theorem.pairs
            ]
        return [theorem for theorem in theorems if theorem.pairs]

    found = dict(zip(texts, await each_of(module, texts, _AT_ONCE), strict=True))
    progress.remove_task(bar)
    held = frozenset(t.pairs[0].state for name in splits["held_out"] for t in found[name])

    def unseen(name: str) -> list[Extracted]:
        """Libraries state some theorems twice."""
        return [t for t in found[name] if held.isdisjoint(pair.state for pair in t.pairs)]

    def problems(name: str, theorems: list[Extracted]) -> list[Problem]:
        return _problems(name, texts[name], theorems, corpus.context_chars)

    held_out = [each for name in splits["held_out"] for each in problems(name, found[name])]
    if not held_out:
        raise BadRequestError("The modules of corpus.held_out have no theorem that Lean accepts.")
    return Splits(
        cold_start=distinct(p for n in splits["cold_start"] for t in unseen(n) for p in t.pairs),
        practice=[each for name in splits["practice"] for each in problems(name, unseen(name))],
        held_out=sample(held_out, corpus.held_out_theorems, f"{seed} held out"),
        held_goals=held,
    )


def _problems(module: str, text: str, theorems: list[Extracted], most_chars: int) -> list[Problem]:
    starts = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]
    ends = [starts[theorem.line - 1] + theorem.column for theorem in theorems]
    return [
        Problem(f"{module}:{theorem.name}", theorem.line, text, end)
        for theorem, end in zip(theorems, ends, strict=True)
        if end <= most_chars
    ]


def distinct(pairs: Iterable[Pair]) -> list[Pair]:
    return list(dict.fromkeys(pairs))


def sample(items: list[T], count: int, seed: str) -> list[T]:
    """In their order, so that a file's theorems run one after another on a warm worker."""
    chosen = random.Random(seed).sample(range(len(items)), min(count, len(items)))
    return [items[at] for at in sorted(chosen)]
