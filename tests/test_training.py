"""Training for real: extraction on Lean, torch steps, a whole run, and serving its checkpoints."""

import asyncio
import json
import math
from contextlib import closing

import psutil
import pytest
from rich.progress import Progress
from starlette.routing import Route

import smollm
from bestfirst.apps.stack.servers import free_port
from bestfirst.core.contracts.policy import Query
from bestfirst.core.contracts.verifier import Pair, RunOptions, Source, State, as_searched
from bestfirst.core.settings import Settings
from bestfirst.core.store.checkpoints import Checkpoint, Registry
from bestfirst.core.store.database import Database
from bestfirst.tactic.factory import open_policy
from bestfirst.trainer.corpus import extract
from bestfirst.trainer.folder import RunFolder
from bestfirst.trainer.recipe import Corpus, Model, Schedule
from bestfirst.trainer.steps import TorchStep
from lake_project import write
from standin import StandIn, error, says, serving
from support import BESTFIRST, bestfirst, gone, running, until, variables

LIBRARY = """\
theorem swap (p q : Prop) (h : p ∧ q) : q ∧ p := by
  constructor
  · exact h.2
  · have k : p :=
      h.1
    exact k
theorem nil (xs : List α) : xs ++ [] = xs := by
  induction xs with
  | nil => rfl
  | cons x xs ih =>
    simp
theorem term (n : Nat) : n ≤ n := Nat.le_refl n
theorem broken : 1 = 2 := by rfl
theorem unproved : 1 = 2 := by sorry
def data : Nat := by exact 1
"""
PAIRS = [Pair(state=f"n : Nat\n⊢ n + {k} = {k} + n", tactic="omega") for k in range(16)]
TINY = {"shape": {"hidden": 32, "layers": 1, "heads": 2, "vocabulary": 300}, "pair_tokens": 64}


async def test_extracted_pairs_are_what_a_search_meets(verifier):
    found = {each.name: each for each in await verifier.extract(Source(LIBRARY))}
    assert {name: [pair.tactic for pair in each.pairs] for name, each in found.items()} == {
        "swap": ["constructor", "exact h.2", "have k : p :=\n  h.1", "exact k"],
        "nil": ["induction xs with\n| nil => ?_\n| cons x xs ih => ?_", "rfl", "simp"],
        "term": ["exact Nat.le_refl n"],
        "unproved": [],
    }
    for name in ("swap", "nil", "term"):
        theorem, lines = found[name], LIBRARY.split("\n")
        head = [*lines[: theorem.line - 1], lines[theorem.line - 1][: theorem.column]]
        source = Source("\n".join(head) + ":= by sorry")
        goals = [(await verifier.open(source)).holes[0].goals[0]]
        (step,) = await verifier.run(State(source, 0), [theorem.pairs[0].tactic], RunOptions())
        assert [*goals, *step.goals] == [pair.state for pair in theorem.pairs[:3]]
    assert as_searched(found["swap"].pairs[1].state).startswith("p q : Prop")


async def test_nothing_held_out_or_excluded_reaches_training(verifier, tmp_path):
    twice = "theorem {} (n : Nat) : n < n + 1 := by omega\n"
    files = {
        "A/Train.lean": "\ufeff" + twice.format("copy") + "theorem own : True := by trivial\r\n",
        "A/Held.lean": twice.format("held"),
        "A/Never.lean": "theorem never : 1 = 1 := by decide\n",
    }
    splits = {"held_out": ["A.Held"], "exclude": ["*.Never"]}
    corpus = Corpus(cold_start=["A.*"], practice=["A.*"], **splits)
    folder, root = RunFolder(tmp_path / "run"), write(tmp_path / "library", files)
    for lean in (verifier, None):  # the second time, every module has been kept
        made = await extract(corpus, root, 0, lean, folder, Progress(disable=True))
        assert made.cold_start == [Pair(state="⊢ True", tactic="trivial")]
        assert [p.id for p in (*made.practice, *made.held_out)] == ["A.Train:own", "A.Held:held"]


async def perplexities(folder, start, data, model):
    await TorchStep(kind="score", start=str(start), data=data, out=folder, model=model).run()
    return json.loads((folder / "perplexities.json").read_text())


async def test_lora_on_a_real_model_learns_the_tactic_alone(tmp_path, database_settings):
    data, model = RunFolder(tmp_path).dataset("pairs", PAIRS[:2]), Model(base="any", lora_rank=4)
    before = await perplexities(tmp_path / "before", smollm.NAME, data, model)
    direct = smollm.logprobs_of(f"{PAIRS[0].state}:::", "omega<|endoftext|>")
    assert before[0] == pytest.approx(math.exp(-sum(direct) / len(direct)), rel=1e-3)
    schedule = Schedule(epochs=10, learning_rate=5e-3, batch=2, device_batch=2)
    fields = {"start": smollm.NAME, "data": data, "model": model, "schedule": schedule}
    await TorchStep(kind="sft", out=tmp_path / "adapter", **fields).run()
    settings, registry = database_settings
    path = str(tmp_path / "adapter")
    await registry.add(Checkpoint(name="c", run="r", path=path, adapter=True, tactic_tokens=8))
    async with open_policy(settings, registry) as policy:
        proposal = await policy.propose(Query(PAIRS[5].state, 1, checkpoint="c"))
    assert [candidate.tactic for candidate in proposal.candidates] == ["omega"]


async def test_a_training_step_on_two_processes(tmp_path):
    data = RunFolder(tmp_path).dataset("pairs", PAIRS)
    model = Model(**TINY, torchrun=["--nproc-per-node=2", f"--master-port={free_port()}"])
    await TorchStep(kind="create", data=data, out=tmp_path / "base", model=model).run()
    schedule = Schedule(epochs=5, learning_rate=1e-2, batch=8, device_batch=4)
    fields = {"start": str(tmp_path / "base"), "data": data, "model": model, "schedule": schedule}
    await TorchStep(kind="sft", out=tmp_path / "tuned", **fields).run()
    state = json.loads((tmp_path / "tuned/trainer_state.json").read_text())
    losses = [entry["loss"] for entry in state["log_history"] if "loss" in entry]
    assert (state["global_step"], state["train_batch_size"]) == (5 * 16 // 8, 4)
    assert losses[-1] < losses[0] - 1


@pytest.fixture
def database_settings(tmp_path):
    settings = Settings(data_dir=tmp_path)
    with closing(Database(settings)) as database:
        database.migrate()
        yield settings, Registry(database)


async def test_an_adapter_that_is_evicted_is_unloaded_unless_it_is_served(database_settings):
    model, unloaded = StandIn(says("omega")), []

    async def unload(request):
        unloaded.append((await request.json())["lora_name"])
        return error(200)

    model.app.routes.append(Route("/v1/unload_lora_adapter", unload, methods=["POST"]))
    _, registry = database_settings
    names = [f"r-{number}" for number in range(5)]
    for name in names:
        await registry.add(Checkpoint(name=name, run="r", path=f"/{name}", adapter=True))
    await registry.score("r-0", 0.5)
    async with serving(model):
        settings = Settings(model_url=model.url, model="base", mix=False, follow_run="r")
        async with open_policy(settings, registry) as policy:
            assert await policy.catch_up("r")
            for name in names[1:]:
                await policy.propose(Query("⊢ True", 1, checkpoint=name))
    assert unloaded == ["r-1", "r-2"]


async def test_a_switch_and_a_rollback_under_load_drop_no_request(database_settings):
    model, loaded = StandIn(says("omega"), seconds=0.01), {"base"}
    completions = model.app.routes[0].endpoint

    async def load(request):
        loaded.add((await request.json())["lora_name"])
        return error(200)

    async def complete(request):
        known = (await request.json())["model"] in loaded
        return await completions(request) if known else error(404)

    routes = {"/v1/load_lora_adapter": load, "/v1/completions": complete}
    model.app.routes[:] = [Route(path, how, methods=["POST"]) for path, how in routes.items()]
    _, registry = database_settings
    answers = []

    async def keep_asking(policy):
        while True:
            proposal = await policy.propose(Query("⊢ True", 1, 1, len(answers)))
            answers.append(proposal.candidates[0].policy)

    async def until_served_by(name):
        start = len(answers)
        while answers[start:][-20:] != [name] * 20:  # noqa: ASYNC110
            await asyncio.sleep(0.01)

    async with serving(model), asyncio.timeout(60):
        settings = Settings(model_url=model.url, model="base", mix=False, follow_run="r")
        async with open_policy(settings, registry) as policy, asyncio.TaskGroup() as callers:
            tasks = [callers.create_task(keep_asking(policy)) for _ in range(8)]
            await until_served_by("base")
            await registry.add(Checkpoint(name="r-1", run="r", path="/adapter", adapter=True))
            await registry.score("r-1", 0.5)
            await until_served_by("r-1")
            loaded.remove("r-1")  # as when vLLM restarts
            await until_served_by("r-1")
            await registry.roll_back("r")
            await until_served_by("base")
            for task in tasks:
                task.cancel()


@pytest.fixture
def recipe(tmp_path):
    def module(numbers):
        return "".join(f"theorem t{k} (n : Nat) : n + {k} = {k} + n := by omega\n" for k in numbers)

    parts = {"Start": range(1, 17), "Practice": range(20, 23), "Held": range(30, 32)}
    write(tmp_path / "library", {f"{name}.lean": module(each) for name, each in parts.items()})
    (file := tmp_path / "small.toml").write_text(f"""
        model.shape = {{hidden = 32, layers = 1, heads = 2, vocabulary = 300}}
        model.tactic_tokens = 8
        rounds = {{count = 1, replay = 4}}
        teacher = {{problems = 2, seconds = 60}}
        cold_start = {{epochs = 20, learning_rate = 1e-2, batch = 4}}
        rollouts = {{temperature = 0, expansions = 2}}
        evaluation = {{temperature = 0, expansions = 2}}
        [corpus]
        root = "{tmp_path}/library"
        cold_start = ["Start"]
        practice = ["Practice"]
        held_out = ["Held"]
    """)
    return file


def test_a_run_resumes_after_kill_9_and_its_checkpoint_is_served(environment, recipe, tmp_path):
    folder, words = tmp_path / "training/small", ["train", "run", recipe]
    for landmark in ("0/model/saves/checkpoint-*/trainer_state.json", "0/score.json"):
        process = psutil.Popen([BESTFIRST, *words], env=variables(data_dir=tmp_path))
        until(lambda: process.poll() is not None or list(folder.glob(landmark)), 300, 0.01)  # noqa: B023
        children = process.children(recursive=True)
        process.kill()
        assert process.wait() == -9
        until(lambda: all(map(gone, children)))  # noqa: B023
    weights = (folder / "0/model/model.safetensors").stat().st_mtime_ns
    run = bestfirst(*words, data_dir=tmp_path)
    assert b"small-1 (round, 7 pairs): 2 of 2 held-out theorems; promoted" in run.stderr, run.stderr
    assert (folder / "0/model/model.safetensors").stat().st_mtime_ns == weights
    assert b"small-0 (cold start, 18 pairs)" in run.stderr  # two are the rules' own
    assert "<svg" in (folder / "report.html").read_text()

    exported = bestfirst("train", "export", "small-1", data_dir=tmp_path).stdout.splitlines()
    assert {"state": "n : Nat\n⊢ n + 20 = 20 + n", "tactic": "omega"} in map(json.loads, exported)
    assert (
        b"small-1\tsmall-0\t100.0%\tserved" in bestfirst("train", "list", data_dir=tmp_path).stdout
    )
    with running(tmp_path, follow_run="small") as server:
        job = server.prove("example (n : Nat) : n + 7 = 7 + n := sorry")
        assert (job["status"], job["setup"]["policy"]) == ("proved", "small-1+builtin")
        assert (
            server.prove("example : True := sorry", search={"checkpoint": "x"})["status"]
            == "invalid"
        )
    recipe.write_text("seed = 1\n" + recipe.read_text())
    assert b"another recipe" in bestfirst(*words, data_dir=tmp_path).stderr
