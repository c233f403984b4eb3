"""Readers of replies and stored records ignore unknown fields. Requests refuse them."""

import json
import pkgutil
from dataclasses import is_dataclass
from importlib import import_module

import httpx
import pytest
from pydantic import BaseModel, TypeAdapter

from bestfirst.client import Client
from bestfirst.core import contracts
from bestfirst.core.contracts.jobs import Job, JobStatus, ProveRequest, Report, Setup
from bestfirst.core.contracts.verifier import Source
from bestfirst.core.contracts.wire import Body
from bestfirst.core.scores import Scores, read_scores
from bestfirst.core.settings import Settings
from bestfirst.core.store.checkpoints import Checkpoint, Registry
from bestfirst.core.store.jobs import JobStore
from bestfirst.core.store.schema import checkpoints, jobs
from bestfirst.core.store.traces import Proof
from bestfirst.search.sharing import helpers
from bestfirst.search.sharing.shared_proof import SharedProof
from bestfirst.trainer.folder import RunFolder
from bestfirst.trainer.recipe import Recipe, read_recipe
from bestfirst.trainer.rounds import Round

THEOREM = {"url": "u", "commit": "c", "file_path": "f", "full_name": "n"}
TEXT = "theorem t (p : Prop) : p → p := by sorry"
MAPS = {"lean_seconds", "settings"}  # their keys are data, and no fields


def later(value):
    """As a later release might write it, with a new field in every object."""
    if isinstance(value, list):
        return [later(each) for each in value]
    if isinstance(value, dict):
        known = {key: each if key in MAPS else later(each) for key, each in value.items()}
        return known | {"from_later": {"a": [1]}}
    return value


def contract_shapes():
    for found in pkgutil.iter_modules(contracts.__path__):
        module = import_module(f"{contracts.__name__}.{found.name}")
        for shape in vars(module).values():
            is_own = isinstance(shape, type) and shape.__module__ == module.__name__
            is_shape = is_own and (issubclass(shape, BaseModel) or is_dataclass(shape))
            if is_shape:
                yield shape


REQUESTS = [shape for shape in contract_shapes() if issubclass(shape, Body)]
RECORDS = [shape for shape in contract_shapes() if not issubclass(shape, Body)]
RECORDS += [Scores, Checkpoint, Proof, Round, SharedProof, helpers._Call]


def example(schema, definitions, extra, seen=()):
    """A value with every field filled in, and with `extra` in each object that has fields."""
    if name := schema.get("$ref", "").rpartition("/")[2]:
        return example(definitions[name], definitions, extra, (*seen, name))

    def inner(part):
        return example(part, definitions, extra, seen)

    if "properties" in schema:
        return {key: inner(part) for key, part in schema["properties"].items()} | extra
    if "anyOf" in schema:
        is_recursive = schema["anyOf"][0].get("$ref", "").rpartition("/")[2] in seen
        return None if is_recursive else inner(schema["anyOf"][0])
    if "enum" in schema or "const" in schema:
        return schema.get("const") or schema["enum"][0]
    if "prefixItems" in schema:
        return [inner(part) for part in schema["prefixItems"]]
    if schema.get("type") == "array":
        is_recursive = schema["items"].get("$ref", "").rpartition("/")[2] in seen
        return [] if is_recursive else [inner(schema["items"])]
    if isinstance(values := schema.get("additionalProperties"), dict):
        return {"1": inner(values)}
    if schema.get("format") == "date-time":
        return "2026-01-01T00:00:00Z"
    return {"string": "a", "boolean": True, "object": {}}.get(schema.get("type"), 1)


@pytest.mark.parametrize("shape", RECORDS, ids=lambda shape: shape.__name__)
def test_a_reply_or_record_is_read_whole_with_a_new_field_at_every_level(shape):
    adapter = TypeAdapter(shape)
    schema = adapter.json_schema()
    plain, grown = (
        example(schema, schema.get("$defs"), extra) for extra in ({}, {"from_later": [1]})
    )
    assert "from_later" in grown
    expected = adapter.validate_json(json.dumps(plain))
    assert adapter.validate_json(json.dumps(grown)) == expected
    assert adapter.validate_python(grown) == expected


@pytest.mark.parametrize("shape", REQUESTS, ids=lambda shape: shape.__name__)
def test_every_part_of_a_request_is_strict(shape):
    schema = shape.model_json_schema()
    parts = [schema, *schema.get("$defs", {}).values()]
    assert {part.get("additionalProperties") for part in parts if "enum" not in part} == {False}


@pytest.mark.parametrize(
    ("body", "place"),
    [
        ({"source": TEXT, "new": 1}, "new"),
        ({"source": TEXT, "budget": {"new": 1}}, "budget.new"),
        ({"source": TEXT, "search": {"new": 1}}, "search.new"),
        ({"theorem": THEOREM | {"new": 1}}, "theorem.new"),
    ],
)
def test_the_service_names_an_unknown_field_of_a_request(api, body, place):
    reply = api.post("/prove", json=body)
    assert (reply.status_code, f"{place}: Extra" in reply.json()["detail"]) == (422, True)


def test_the_client_sends_only_what_was_given_and_reads_a_later_service(server):
    sent = {}

    def relay(request):
        if request.content:
            sent[request.url.path.rpartition("/")[2]] = json.loads(request.content)
        reply = server.http.send(request)
        if "application/json" not in reply.headers.get("content-type", "") or not reply.content:
            return httpx.Response(reply.status_code, content=reply.content)
        return httpx.Response(reply.status_code, json=later(reply.json()))

    with Client(server.url, transport=httpx.MockTransport(relay)) as client:
        job = client.prove(TEXT)
        assert job.status is JobStatus.PROVED
        assert job == Job.model_validate(server.http.get(f"/jobs/{job.id}").json())
        assert (client.stop(job.id), client.cancel(job.id)) == (job, job)
        assert (next(client.jobs()).id, client.tree(job.id).nodes[0].hole) == (job.id, 0)
        assert client.verify(job.result).valid
        assert client.tactics("n : Nat\n⊢ n < n + 1")
        assert client.goal(TEXT, 1, TEXT.index("sorry")).proof
        with client.session(TEXT) as session:
            assert session.run(0, ["exact id"])[0].outcome == "closed"
    assert {route: sorted(body) for route, body in sent.items()} == {
        "prove": ["source", "wait"],
        "stop": [],
        "verify": ["source"],
        "tactic": ["state"],
        "goal": ["column", "line", "source"],
        "sessions": ["source"],
        "run": ["state", "tactics"],
    }


async def test_rows_that_a_later_release_wrote_are_read_and_run(database):
    store, registry = JobStore(database, Settings()), Registry(database)
    request = ProveRequest(theorem=THEOREM, budget={"seconds": 5}, search={"seed": 3})
    setup = Setup(lean="4", policy="p", budget=request.budget, search=request.search)
    job = await store.submit(request, key="once")
    await registry.add(checkpoint := Checkpoint(name="a", run="r", path="p"))

    def grow(column):
        with database.engine.begin() as connection:
            value = later(connection.scalar(column.table.select().with_only_columns(column)))
            connection.execute(column.table.update().values({column: value}))

    grow(jobs.c.request)
    grow(checkpoints.c.record)
    claim = await store.claims.claim()
    assert claim.request == await store.request(job.id) == request
    assert Source("", theorem=claim.request.theorem).theorem.model_dump() == THEOREM
    await store.claims.finish(claim, JobStatus.PROVED, Report(setup=setup))
    grow(jobs.c.report)
    again = await store.submit(request, key="once")
    assert (again.id, again.setup, await registry.get("a")) == (job.id, setup, checkpoint)


async def test_files_that_a_later_release_wrote_are_read(tmp_path):
    recipe = read_recipe("demo")
    (tmp_path / "kept.json").write_text(json.dumps(later(recipe.model_dump(mode="json"))))
    assert await RunFolder(tmp_path).once("kept", Recipe, None) == recipe
    assert read_scores('{"lemmas": {"a": 1}, "new": {}}') == Scores(lemmas={"a": 1})
