"""A run's settings. `docs/training.md` gives each one's effect."""

import tomllib
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from bestfirst.core.contracts.errors import BadRequestError
from bestfirst.core.contracts.wire import Body

_SHIPPED = Path(__file__).with_name("recipes")
_Tail = Annotated[float, Field(ge=0, lt=0.5)]


class Shape(Body):
    hidden: PositiveInt
    layers: PositiveInt
    heads: PositiveInt
    vocabulary: PositiveInt


class Model(Body):
    base: str | None = None
    shape: Shape | None = None
    lora_rank: PositiveInt | None = None
    pair_tokens: PositiveInt = 4096
    tactic_tokens: PositiveInt = 512
    torchrun: list[str] = []

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        if (self.base is None) == (self.shape is None):
            raise ValueError("give either `base` or `shape`")
        return self


class Corpus(Body):
    root: Path | None = None
    environment: str | None = None
    cold_start: list[str] = []
    practice: list[str]
    held_out: list[str]
    exclude: list[str] = []
    traces: list[str] = []
    held_out_theorems: PositiveInt = 500
    context_chars: PositiveInt = 200_000


class Search(Body):
    passes: PositiveInt = 1
    width: PositiveInt = 3
    expansions: PositiveInt = 600
    temperature: float = Field(1.3, ge=0, le=2)
    alpha: float = Field(2.0, ge=0, le=8)
    seconds: PositiveFloat = 600


class Schedule(Body):
    epochs: PositiveFloat = 1
    learning_rate: PositiveFloat = 2e-5
    final_learning_rate: PositiveFloat = 1e-6
    batch: PositiveInt = 128
    device_batch: PositiveInt = 4
    beta: PositiveFloat = 10  # of DPO


class Tails(Body):
    low: _Tail = 0.1
    high: _Tail = 0.1


class Rounds(Body):
    count: NonNegativeInt = 10
    problems: PositiveInt = 10_000
    replay: NonNegativeInt = 0
    tails: Tails = Tails()
    compare_unfiltered: list[int] = []


class Reset(Body):
    patience: PositiveInt = 2
    gain: float = Field(0.005, ge=0)
    tails: Tails = Tails(low=0.2, high=0.2)


class Teacher(Body):
    problems: PositiveInt = 10_000
    seconds: PositiveFloat = 5


class Recipe(Body):
    seed: NonNegativeInt = 0
    model: Model
    corpus: Corpus
    rounds: Rounds = Rounds()
    reset: Reset = Reset()
    rollouts: Search = Search()
    evaluation: Search = Search()
    teacher: Teacher | None = None
    easy: Search | None = None
    cold_start: Schedule = Schedule(epochs=3)
    tuning: Schedule = Schedule()
    retraining: Schedule = Schedule(epochs=3)
    dpo: Schedule | None = None

    @model_validator(mode="after")
    def _something_to_start_from(self) -> Self:
        if self.model.shape and not self.corpus.cold_start:
            raise ValueError("a new model needs `corpus.cold_start`")
        return self


def read_recipe(name: str) -> Recipe:
    """A file, or the name of one that we ship."""
    shipped = {path.stem: path for path in _SHIPPED.glob("*.toml")}
    try:
        text = shipped.get(name, Path(name)).read_text(encoding="utf-8-sig")
        return Recipe.model_validate(tomllib.loads(text))
    except (OSError, UnicodeDecodeError, tomllib.TOMLDecodeError) as error:
        ours = ", ".join(sorted(shipped))
        raise BadRequestError(f"Cannot read the recipe {name}: {error}. Ours are {ours}.") from None
