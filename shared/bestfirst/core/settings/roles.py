"""The parts that `bestfirst serve` can run."""

from typing import Literal

Role = Literal["all", "api", "search", "tactic", "verifier", "checker", "planner", "trainer"]
