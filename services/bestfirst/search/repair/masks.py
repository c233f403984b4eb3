"""Opens a file with a `sorry` in the place of each broken proof, so that those are holes too."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate

from bestfirst.core.contracts.verifier import BrokenProof, Opened, OpenHole, Source, Verifier

_BOM = "\ufeff"
_MOST_ROUNDS = 4  # an error can hide others


@dataclass
class Masked:
    source: Source
    opened: Opened
    proofs: dict[int, BrokenProof] = field(default_factory=dict)  # by the index of their hole


async def open_masked(verifier: Verifier, source: Source, only: Sequence[int | str]) -> Masked:
    """The diagnostics are those of the text as it was submitted."""
    first = await verifier.open(source, only)
    current = Masked(source, first)
    refused: list[BrokenProof] = []
    for _ in range(_MOST_ROUNDS):
        known = list(current.proofs.values())
        new = [found for found in current.opened.broken if _is_apart(found, [*known, *refused])]
        if not new:
            break
        current = await _open(verifier, source, [*known, *new], only)
        if data := [found for found in [*known, *new] if found not in current.proofs.values()]:
            refused += data
            current = await _open(verifier, source, list(current.proofs.values()), only)
    if not current.opened.problem:
        current.opened.diagnostics = first.diagnostics
    return current


async def _open(
    verifier: Verifier, source: Source, proofs: list[BrokenProof], only: Sequence[int | str]
) -> Masked:
    """A mask whose hole turns out to stand for data is left out of the result's `proofs`."""
    proofs = sorted(proofs, key=lambda proof: (proof.line, proof.column))
    text, places = _with_masks(source.text, proofs)
    chosen = [_first_line(choice, proofs) for choice in only]
    masked = replace(source, text=text)
    opened = await verifier.open(masked, chosen)
    found = {
        index: proof
        for index, hole in enumerate(opened.holes)
        if (proof := places.get((hole.line, hole.column))) and _is_proof(hole)
    }
    return Masked(masked, opened, found)


def _is_proof(hole: OpenHole) -> bool:
    return not (hole.unsearchable or hole.is_data)


def _with_masks(
    text: str, proofs: list[BrokenProof]
) -> tuple[str, dict[tuple[int, int], BrokenProof]]:
    """Also gives the line and column of each one's `sorry`."""
    body, newline = text.removeprefix(_BOM), "\r\n" if "\r\n" in text else "\n"
    starts = [0, *accumulate(len(line) + 1 for line in body.split("\n"))]
    pieces, done, places, shifts = [text[: len(text) - len(body)]], 0, {}, {0: 0}
    for proof in proofs:
        (end_line, end_column), shift = proof.end, shifts.get(proof.line, 0)
        pieces += [
            body[done : starts[proof.line - 1] + proof.column],
            proof.mask.replace("\n", newline),
        ]
        done = starts[end_line - 1] + end_column
        places[proof.line, proof.column + shift + proof.stand_in.index("sorry")] = proof
        if end_line == proof.line:  # a very short proof has a longer mask
            shifts[end_line] = shift + len(proof.mask) - len(proof.text)
    return "".join([*pieces, body[done:]]), places


def _first_line(choice: int | str, proofs: list[BrokenProof]) -> int | str:
    if isinstance(choice, str):
        return choice
    return next((proof.line for proof in proofs if proof.line < choice <= proof.end[0]), choice)


def _is_apart(proof: BrokenProof, others: list[BrokenProof]) -> bool:
    start = proof.line, proof.column
    return all(proof.end <= (other.line, other.column) or other.end <= start for other in others)
