"""The `bestfirst` program. The tactic's calls do not wait for the other commands' imports."""

import sys

from bestfirst.core.runtime.garbage import collect_rarely


def main() -> None:
    collect_rarely()
    if sys.argv[1:] == ["goal"]:
        from bestfirst.apps.editor_tactic import answer_tactic

        sys.exit(answer_tactic())
    from bestfirst.cli.main import app

    app()
