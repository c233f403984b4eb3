"""What `/tactic` adds to a model server's time when it does not verify.

The model is a stand-in for vLLM with a fixed latency. Run from the repository's root:

    PYTHONPATH=tests .venv/bin/python benchmarks/tactic_overhead.py
"""

import asyncio
import statistics
import tempfile
import time
from pathlib import Path

import httpx

from standin import StandIn, says, serving
from support import running

REQUESTS = 300


def milliseconds(http, url, body):
    start = time.perf_counter()
    http.post(url, json=body).raise_for_status()
    return (time.perf_counter() - start) * 1000


def compare(url):
    with (
        tempfile.TemporaryDirectory() as folder,
        running(Path(folder), "tactic", model_url=url) as server,
        httpx.Client() as http,
    ):
        direct, through = [], []
        for number in range(REQUESTS):
            state = f"a b : Nat\nh : a < b\n⊢ a + {number} ≤ b + {number}"
            body = {"model": "m", "prompt": f"{state}:::", "n": 8, "temperature": 1, "seed": 1}
            direct.append(milliseconds(http, f"{url}/v1/completions", body))
            through.append(milliseconds(http, f"{server.url}/tactic", {"state": state, "n": 8}))
    a, b = statistics.median(direct), statistics.median(through)
    print(f"Medians: {a:.1f} ms direct, {b:.1f} ms through /tactic, which adds {b - a:.1f} ms")


async def main():
    async with serving(StandIn(says("omega", "simp", "grind"), seconds=0.02)) as model:
        await asyncio.to_thread(compare, model.url)


if __name__ == "__main__":
    asyncio.run(main())
