"""A model in this process. Whatever is asked while one batch runs goes into the next."""

import asyncio
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

from bestfirst.core.contracts.errors import UnavailableError
from bestfirst.tactic.models.sampler import Request, Sample


@dataclass(eq=False)
class Row:
    """One sample to be made."""

    request: Request
    seed: int
    result: asyncio.Future[Sample | UnavailableError]
    abandoned: bool = False  # read by the decoding thread between tokens

    def settle(self, result: Sample | UnavailableError) -> None:
        if not self.result.done():
            self.result.set_result(result)


class Decoder(Protocol):
    def decode(self, rows: Sequence[Row]) -> Iterator[tuple[Row, Sample | UnavailableError]]: ...


class LocalSampler:
    def __init__(self, decoder: Decoder, name: str, batch_rows: int, seconds: float) -> None:
        self.name = name
        self._decoder = decoder
        self._batch_rows = batch_rows
        self._seconds = seconds
        self._waiting: deque[Row] = deque()
        self._batch: list[Row] = []
        self._worker: asyncio.Task[None] | None = None

    async def sample(self, request: Request) -> list[Sample]:
        loop = asyncio.get_running_loop()
        rows = [Row(request, seed, loop.create_future()) for seed in request.seeds()]
        if request.urgent:
            self._waiting.extendleft(reversed(rows))
        else:
            self._waiting += rows
        if not self._worker or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        samples = []
        try:
            async with asyncio.timeout(self._seconds):
                for row in rows:
                    if isinstance(result := await row.result, UnavailableError):
                        raise result
                    samples.append(result)
        except TimeoutError:
            limit = f"{self._seconds:g} s (model_seconds)"
            raise UnavailableError(f"{self.name} did not answer within {limit}.") from None
        finally:
            for row in rows:
                row.abandoned = True
        return samples

    async def aclose(self) -> None:
        for row in (*self._waiting, *self._batch):
            row.abandoned = True
            row.settle(UnavailableError(f"{self.name} has been unloaded."))
        if self._worker:
            await asyncio.wait([self._worker])

    async def _work(self) -> None:
        while self._waiting:
            self._batch = []
            while self._waiting and len(self._batch) < self._batch_rows:
                if not (row := self._waiting.popleft()).abandoned:
                    self._batch.append(row)
            try:
                await asyncio.to_thread(self._decode, self._batch)
            except Exception as error:  # torch's errors have no common base
                for row in self._batch:
                    row.settle(UnavailableError(f"{self.name} failed: {error}"))

    def _decode(self, rows: list[Row]) -> None:
        for row, result in self._decoder.decode(rows):
            row.result.get_loop().call_soon_threadsafe(row.settle, result)
