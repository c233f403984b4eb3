"""The perplexity filter and the plateau rule. The paper gives no numbers for the second."""

import math
from collections.abc import Sequence

from pydantic import BaseModel

from bestfirst.trainer.recipe import Reset, Tails

_BINS = 30


class Histogram(BaseModel):
    """Of the natural logarithm of perplexity, in equal bins from 0 to `top`."""

    top: float
    kept: list[int]
    cut: list[int]


def middle(perplexities: Sequence[float | None], tails: Tails) -> list[int]:
    """The indices that stay, in order. Each tail is rounded down, and None never stays."""
    ranked = sorted((value, at) for at, value in enumerate(perplexities) if value is not None)
    low, high = (int(len(ranked) * share + 1e-9) for share in (tails.low, tails.high))
    return sorted(at for _, at in ranked[low : len(ranked) - high])


def histogram(perplexities: Sequence[float | None], kept: Sequence[int]) -> Histogram:
    logs = {at: math.log(value) for at, value in enumerate(perplexities) if value is not None}
    result = Histogram(top=max([1, *logs.values()]), kept=[0] * _BINS, cut=[0] * _BINS)
    staying = set(kept)
    for at, value in logs.items():
        counts = result.kept if at in staying else result.cut
        counts[min(int(value / result.top * _BINS), _BINS - 1)] += 1
    return result


def on_plateau(scores: Sequence[float], reset: Reset) -> bool:
    """`scores` begins with that of the last cold start or reset."""
    before, recent = scores[: -reset.patience], scores[-reset.patience :]
    return bool(before) and max(recent) <= max(before) + reset.gain
