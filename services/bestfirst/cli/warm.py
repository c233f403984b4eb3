"""`bestfirst status` and `bestfirst stop`."""

import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from bestfirst.apps.warm.place import Place
from bestfirst.cli.options import reported
from bestfirst.core.runtime.projects import project_around


def status() -> None:
    """Show the warm services that are running."""
    import psutil

    with reported():
        places = Place.all_running()
    for place in places:
        with suppress(psutil.NoSuchProcess):
            service = psutil.Process(place.pid)
            minutes = (time.time() - service.create_time()) / 60
            print(f"{_name(place)}: process {service.pid}, up {minutes:.0f} min, log {place.log}")
    if not places:
        print("No service is running.")


def stop(
    everywhere: Annotated[bool, typer.Option("--all", help="End those of all projects.")] = False,
) -> None:
    """End this project's warm services."""
    with reported():
        project = project_around(Path.cwd())
        places = [place for place in Place.all_running() if everywhere or place.project == project]
        stopped = [place for place in places if place.stop()]
    print("\n".join(f"{_name(place)}: stopped" for place in stopped) or "No service was running.")


def _name(place: Place) -> str:
    return str(place.project or "Outside projects")
