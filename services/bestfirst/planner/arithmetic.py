"""Facts that linear arithmetic cannot find for itself, and that put a goal within its reach."""

from collections.abc import Iterator

from bestfirst.core.outline import Outline


def arithmetic_steps(outline: Outline) -> Iterator[str]:
    yield from ()
