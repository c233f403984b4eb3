"""A run's report."""

from bestfirst.core.runtime.reports import BLUE, GREY, Chart, page, table
from bestfirst.trainer.recipe import Recipe
from bestfirst.trainer.rounds import Round
from bestfirst.trainer.rules import Histogram

_COLUMNS = ("Round", "Kind", "Held out", "Unfiltered", "Promoted", "Pairs", "Practice solved")


def summary(done: Round) -> str:
    verdict = "promoted" if done.score.promoted else "not promoted"
    other = f", {done.unfiltered.solved} without the filter" if done.unfiltered else ""
    dpo = ", then DPO" if len(done.checkpoint.data) > 1 else ""
    return (
        f"{done.checkpoint.name} ({done.kind}, {done.pairs} pairs{dpo}): "
        f"{done.score.solved} of {done.score.of} held-out theorems{other}; {verdict}"
    )


def report(name: str, recipe: Recipe, rounds: list[Round]) -> str:
    search = recipe.evaluation
    title = (
        f"Held-out theorems at K × W × N = {search.passes} × {search.width} × {search.expansions}"
    )
    points = [(done.number, 100 * done.score.share) for done in rounds]
    top = max(1, *(y for _, y in points)) * 1.1
    curve = Chart(title, "Round", "Proved (%)", max(2, rounds[-1].number), top)
    curve.line(points)
    for done, point in zip(rounds, points, strict=True):
        curve.dot(*point)
        if done.kind == "reset":
            curve.rule(done.number, "reset")
    rows = [
        (
            *(done.number, done.kind, f"{done.score.solved} of {done.score.of}"),
            done.unfiltered.solved if done.unfiltered else "",
            *("yes" if done.score.promoted else "no", done.pairs, done.solved_so_far),
        )
        for done in rounds
    ]
    tails = [_tails(done.number, done.histogram) for done in rounds if done.histogram]
    return page(f"Training run {name}", [curve.html(), table("Rounds", rows, _COLUMNS), *tails])


def _tails(number: int, found: Histogram) -> str:
    bins, width = list(zip(found.kept, found.cut, strict=True)), found.top / len(found.kept)
    title = f"Round {number}: {sum(found.kept)} pairs kept (blue), {sum(found.cut)} cut (grey)"
    chart = Chart(title, "ln perplexity", "Pairs", found.top, max(1, *map(sum, bins)))
    for at, (kept, cut) in enumerate(bins):
        chart.bar(at * width, (at + 1) * width, 0, kept, BLUE)
        chart.bar(at * width, (at + 1) * width, kept, kept + cut, GREY)
    return chart.html()
