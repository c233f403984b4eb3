"""`bestfirst doctor --rules`: tries rules on their sample goals, with a project's own libraries."""

import asyncio
import tomllib
from contextlib import AsyncExitStack
from pathlib import Path

from rich.console import Console

from bestfirst.core.contracts import questions
from bestfirst.core.contracts.outline import Premises
from bestfirst.core.contracts.verifier import Outcome, RunOptions, Source, State
from bestfirst.core.lean_text.outline import outline_from_text
from bestfirst.core.runtime.projects import project_around
from bestfirst.core.settings import Settings
from bestfirst.tactic.builtin import policy
from bestfirst.tactic.builtin.goal import Goal
from bestfirst.tactic.builtin.rule import RULES
from bestfirst.verifier.environments.registry import Environments, prepare_environment
from bestfirst.verifier.service import LeanVerifier

SAMPLES = Path(policy.__file__).with_name("samples.toml")


def try_rules(settings: Settings, console: Console) -> bool:
    """Says whether every rule works whose library the project has built."""
    project = settings.project or project_around(Path())
    environments = Environments(prepare_environment(settings, console, project))
    libraries: dict[str, dict[str, str]] = tomllib.loads(SAMPLES.read_text(encoding="utf-8"))

    async def try_all() -> list[str]:
        failed = []
        verifier = LeanVerifier(settings, environments)
        async with AsyncExitStack() as stack:
            stack.push_async_callback(verifier.close)
            for library, samples in libraries.items():
                header = f"import {library}\n"
                if (await verifier.open(Source(f"{header}example : True := sorry"))).problem:
                    console.print(
                        f"{'skipped':8}{len(samples)} rules: {library} is not built here."
                    )
                    continue
                for name, sample in samples.items():
                    source = Source(f"{header}theorem sample {sample} := sorry")
                    fault = await _fault(verifier, name, source)
                    line = f"{'fails':8}{name}: {fault}" if fault else f"{'ok':8}{name}"
                    console.print(line, style="red" if fault else "green")
                    failed += [name] if fault else []
        return failed

    return not asyncio.run(try_all())


async def _fault(verifier: LeanVerifier, name: str, source: Source) -> str | None:
    """A rule works if Lean accepts one of the tactics that it offers."""
    opened, state = await verifier.open(source), State(source, 0)
    if opened.problem:
        return f"its sample is not valid here. {opened.problem}"
    outline = await questions.outline(verifier, state) or outline_from_text(
        opened.holes[0].goals[0]
    )
    rule = next(rule for rule in RULES if rule.name == name)
    goal = outline and Goal(outline, Premises())
    tactics = [each.tactic for each in rule.offers(goal)] if goal and rule.applies(goal) else []
    if not tactics:
        return "it offers no tactic for its sample."
    steps = await verifier.run(state, tactics, RunOptions(errors=True))
    if any(step.outcome in (Outcome.OPEN, Outcome.CLOSED) for step in steps):
        return None
    return " ".join(f"`{tactics[0]}`: {steps[0].error or steps[0].outcome}".split())
