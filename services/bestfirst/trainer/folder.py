"""A run's files. Each stage's result is written once, whole, so a run resumes by running again."""

from collections.abc import Awaitable, Callable, Iterable
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, TypeAdapter

T = TypeVar("T")


def write_whole(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{path.name}.draft")
    draft.write_bytes(content)
    draft.replace(path)


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path.absolute()

    async def once(self, name: str, shape: type[T], make: Callable[[], Awaitable[T]]) -> T:
        file, adapter = self.path / f"{name}.json", TypeAdapter(shape)
        if not file.exists():
            write_whole(file, adapter.dump_json(await make()))
        return adapter.validate_json(file.read_bytes(), extra="ignore")

    def dataset(self, name: str, rows: Iterable[BaseModel]) -> Path:
        file = self.path / f"{name}.jsonl"
        write_whole(file, "".join(f"{row.model_dump_json()}\n" for row in rows).encode())
        return file
