"""What several test files need: the real program, plain `lean` as a judge, and search set-ups."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
import time
from contextlib import aclosing, asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass, replace
from os.path import basename
from pathlib import Path

import httpx
import psutil
import psycopg

from bestfirst.core.contracts.jobs import ProveRequest
from bestfirst.core.contracts.policy import Candidate, PolicyProfile, Proposal
from bestfirst.core.contracts.verifier import Source, State
from bestfirst.core.runtime.memory_cache import MemoryCache
from bestfirst.core.settings import Settings
from bestfirst.core.settings.secrets import sha256
from bestfirst.search.best_first.goals import BestFirst
from bestfirst.search.context import HoleContext, JobContext, Parameters, Services
from bestfirst.search.graph.nodes import Graph
from bestfirst.search.jobs.job import JobWork
from bestfirst.search.shares import Share
from bestfirst.verifier.environments.registry import Environments
from bestfirst.verifier.service import LeanVerifier

BESTFIRST = str(Path(sys.executable).with_name("bestfirst"))
ROOT = Path(__file__).parents[1]
# Never proved and never refuted, and the search does not run out of things to try.
ENDLESS = """\
def collatz : Nat → Nat → Nat
  | 0, n => n
  | k + 1, n => collatz k (if n % 2 = 0 then n / 2 else 3 * n + 1)
theorem conjecture (n : Nat) : ∃ k, collatz k (n + 1) = 1 := by sorry
"""


def cases(*names, having="name"):
    files = [(ROOT / "tests/cases" / f"{name}.jsonl").read_bytes() for name in names]
    rows = [json.loads(line) for file in files for line in file.splitlines()]
    return [row for row in rows if having in row]


def name_of(case):
    return case["name"]


def variables(**settings):
    return os.environ | {
        f"BESTFIRST_{key.upper()}": json.dumps(value) if isinstance(value, dict) else str(value)
        for key, value in settings.items()
    }


def bestfirst(*words, **settings):
    return subprocess.run([BESTFIRST, *words], capture_output=True, env=variables(**settings))


def until(condition, seconds=60, pause=0.05):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(pause)
    return value


def gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def accepts(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def answers(postgres_url):
    try:
        return psycopg.connect(postgres_url).close() is None
    except psycopg.OperationalError:
        return False


def keys(**limits):
    """The `api_keys` setting. Each key's secret is its name."""
    return {name: {"sha256": sha256(name), **own} for name, own in limits.items()}


@contextmanager
def started(server):
    """A Postgres or a Redis of `bestfirst.apps.stack.servers`."""
    with subprocess.Popen(server.command, stdout=subprocess.DEVNULL) as process:
        try:
            until(lambda: accepts(server.port))
            yield server.url
        finally:
            process.send_signal(signal.SIGINT)


@dataclass
class Server:
    process: subprocess.Popen
    http: httpx.Client
    url: str
    log: Path

    def prove(self, source, seconds=30, **fields):
        budget = {"seconds": seconds, **fields.pop("budget", {})}
        body = {"source": source, "budget": budget, "wait": 120, **fields}
        reply = self.http.post("/prove", json=body)
        assert reply.is_success, reply.text
        return reply.json()

    def descendants(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def parts(self, name):
        """A stack's processes of one service, or its `postgres` or `redis-server`."""
        found = []
        for keeper in psutil.Process(self.process.pid).children():
            with suppress(psutil.NoSuchProcess):
                if name in map(basename, keeper.cmdline()[3:8]):
                    found += keeper.children()
        return found

    def records(self):
        lines = self.log.read_text().splitlines()
        return [json.loads(line) for line in lines if line.startswith("{") and line.endswith("}")]


@contextmanager
def running(folder, *words, command="serve", **settings):
    log = folder / f"log-{time.monotonic_ns()}"
    with log.open("w") as output:
        process = subprocess.Popen(
            [BESTFIRST, command, *words, "--port", "0", "--data-dir", folder],
            env=variables(**{"workers": 2, **settings}),
            stderr=output,
        )

    def address():
        assert process.poll() is None, log.read_text()
        return re.search(r"^bestfirst is listening on (\S+)", log.read_text(), re.MULTILINE)

    try:
        url = until(address, 120)[1]
        with httpx.Client(base_url=url, timeout=180) as http:
            until(lambda: http.get("/readyz").is_success)
            yield Server(process, http, url, log)
    finally:
        process.terminate()
        process.wait(90)


def lean_complaints(environment, text):
    """The errors of plain `lean` on a text, and its warnings about `sorry`."""
    run = subprocess.run(
        [environment.toolchain.prefix / "bin/lean", "--json", "--stdin"],
        input=text.removeprefix("\ufeff").encode(),
        capture_output=True,
    )
    messages = [json.loads(line) for line in run.stdout.splitlines()]
    found = [m["data"] for m in messages if m["severity"] == "error" or m["kind"] == "hasSorry"]
    return found or ([f"exit {run.returncode}"] if run.returncode else [])


class Scripted:
    """A policy that offers the same tactics everywhere, each scored `step` below the one before."""

    profile = PolicyProfile(name="scripted", width=8, temperature=0, alpha=0, reads_outline=False)

    def __init__(self, *tactics, step=1.0):
        self.candidates = [
            Candidate(tactic, -step * (at + 1), "scripted") for at, tactic in enumerate(tactics)
        ]
        self.queries = []

    async def propose(self, query):
        self.queries.append(query)
        return Proposal(self.candidates)


def as_model(policy, concurrency=1):
    """The policy as a step model that is used alone."""
    own = policy.profile.model_copy(update={"concurrency": concurrency})
    policy.profile = own.model_copy(update={"model": own})
    return policy


def context(verifier, policy, graph, /, planners=(), **given):
    services = Services(verifier, policy, planners)
    parameters = replace(
        Parameters.default(services, 1), **{"passes": 1, "expansions": 100} | given
    )
    return HoleContext(JobContext(services, parameters), graph)


async def search(context, root, seconds=60):
    async with aclosing(BestFirst(context)) as best:
        with Share().paying() as allowance:
            return await best.solve(root, allowance.on_clock(seconds))


async def first_state(verifier, text):
    source = Source(text)
    opened = await verifier.open(source)
    assert opened.problem is None
    return State(source, 0), opened.holes[0].goals[0]


def node_at(graph, goal):
    return next((node for node in graph.nodes.values() if node.goal == goal), None)


async def rooted(verifier, text):
    state, goal = await first_state(verifier, text)
    graph, key = Graph(), (await verifier.open(state.source)).holes[0].keys[0]
    return graph, graph.node(goal, state, key)


async def work_on(verifier, settings, planners, source, policy, **fields):
    """One job, with no store and no HTTP. Gives its status and its report."""
    shared = Services(verifier, policy, planners, MemoryCache(60))
    defaults = {"planner": "always", "budget": {"seconds": 40, "step_seconds": 3}}
    request = ProveRequest(source=source, **{"search": {"reuse": False}} | defaults | fields)
    work = JobWork(settings, shared, request, request.budget.seconds)
    return await work.run(), work.report


@asynccontextmanager
async def verifier_with(environment, **settings):
    verifier = LeanVerifier(Settings(workers=2, **settings), Environments(environment))
    try:
        yield verifier
    finally:
        await verifier.close()
