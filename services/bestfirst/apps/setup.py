"""`bestfirst setup`."""

import asyncio

from rich.console import Console

from bestfirst.core.settings import Settings
from bestfirst.verifier.environments.registry import prepare_environments
from bestfirst.verifier.service import LeanVerifier


def setup(settings: Settings, console: Console) -> None:
    environments = prepare_environments(settings, console)
    toolchain = environments.default.toolchain

    async def index() -> None:
        verifier = LeanVerifier(settings, environments)
        try:
            for header in ("import Lean\nimport Std", settings.header):
                await verifier.index(header)
        finally:
            await verifier.close()

    with console.status("Indexing lemmas"):
        asyncio.run(index())
    console.print(f"Lean {toolchain.version} in {toolchain.prefix} is ready.")
