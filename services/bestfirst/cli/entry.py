"""The `bestfirst` program. The tactic's calls do not wait for the other commands' imports."""

import sys


def main() -> None:
    if sys.argv[1:] == ["goal"]:
        from bestfirst.cli.goal import answer_tactic

        sys.exit(answer_tactic())
    from bestfirst.cli.main import app

    app()
