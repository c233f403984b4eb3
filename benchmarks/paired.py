"""The report of rows that each ran in two ways, `without` and `with` the thing under test."""

import random
import statistics

DRAWS = 10_000


def ways_in_turn(number):
    """The order alternates, since the second way finds a warmer machine."""
    return ("without", "with")[:: 1 if number % 2 else -1]


def gain(row, way="with"):
    return row[way]["proved"] - row["without"]["proved"]


def compare(rows):
    gains, before = list(map(gain, rows)), sum(row["without"]["proved"] for row in rows)
    chance = random.Random(0)
    sums = sorted(sum(chance.choices(gains, k=len(gains))) for _ in range(DRAWS))
    print(f"Of {len(rows)} rows, {before} are proved without and {before + sum(gains)} with")
    print(f"{gains.count(1)} gained, {gains.count(-1)} lost, of {len(rows) - before} misses")
    print(f"95% bootstrap interval of the net gain: {sums[DRAWS // 40]} to {sums[-DRAWS // 40]}")
    if both := [row for row in rows if row["with"]["proved"] and row["without"]["proved"]]:
        for way in ("without", "with"):
            median = statistics.median(row[way]["seconds"] for row in both)
            print(f"Median search of the {len(both)} rows that both prove, {way}: {median:.3f} s")
