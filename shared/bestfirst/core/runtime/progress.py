"""The progress bars of long commands."""

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress


def progress_bars(console: Console) -> Progress:
    """Each shows how many of its items are done, and all vanish at the end."""
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    return Progress(*columns, console=console, transient=True)
