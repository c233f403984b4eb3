"""The public surface as a set of facts, each of which a later release must still have.

As a program it prints them, for `released/COMMIT.txt`.
"""

import inspect

import typer.main

from bestfirst import client
from bestfirst.cli.main import app
from bestfirst.core.settings import Settings


def schema_facts(schema, definitions, place, seen=()):
    if name := schema.get("$ref", "").rpartition("/")[2]:
        if name not in seen:
            yield from schema_facts(definitions[name], definitions, place, (*seen, name))
        return
    yield from (f"{place} is {value!r}" for value in schema.get("enum", ()))
    if "type" in schema:
        yield f"{place}: {schema['type']}"
    for choice in schema.get("anyOf", ()):
        yield from schema_facts(choice, definitions, place, seen)
    for name, field in schema.get("properties", {}).items():
        yield from schema_facts(field, definitions, f"{place}.{name}", seen)
    for inner in (schema.get("items"), schema.get("additionalProperties")):
        if isinstance(inner, dict):
            yield from schema_facts(inner, definitions, f"{place}[]", seen)


def route_facts(openapi):
    definitions = openapi["components"]["schemas"]
    for path, methods in openapi["paths"].items():
        for method, operation in methods.items():
            route = f"{method.upper()} {path}"
            yield route
            yield from (f"{route} takes {each['name']}" for each in operation.get("parameters", ()))
            body = operation.get("requestBody", {})
            for kind, part in {
                "body": body,
                "reply": operation["responses"].get("200", {}),
            }.items():
                schema = part.get("content", {}).get("application/json", {}).get("schema", {})
                yield from schema_facts(schema, definitions, f"{route} {kind}")


def required_fields(openapi):
    """These may only become fewer, so they are facts of the opposite kind."""
    schemas = openapi["components"]["schemas"]
    bodies = {
        name: each for name, each in schemas.items() if each.get("additionalProperties") is False
    }
    return {
        f"{name}.{field}" for name, each in bodies.items() for field in each.get("required", ())
    }


def command_facts(command, words="bestfirst"):
    yield words
    for parameter in command.params:
        yield from (f"{words} {option}" for option in parameter.opts)
    for name, inner in getattr(command, "commands", {}).items():
        yield from command_facts(inner, f"{words} {name}")


def client_facts():
    for name in client.__all__:
        yield f"client.{name}"
    for kind in (client.Client, client.Session):
        for name, method in inspect.getmembers(kind, inspect.isfunction):
            if name.startswith("_") and (name, kind) != ("__init__", client.Client):
                continue
            for at, parameter in enumerate(inspect.signature(method).parameters.values()):
                place = "" if parameter.kind is parameter.KEYWORD_ONLY else f" at {at}"
                default = (
                    "" if parameter.default is parameter.empty else f" = {parameter.default!r}"
                )
                yield f"client.{kind.__name__}.{name}({parameter.name}{place}{default})"


def facts(openapi):
    settings = Settings.model_json_schema()
    return {
        *route_facts(openapi),
        *command_facts(typer.main.get_command(app)),
        *schema_facts(settings, settings["$defs"], "setting"),
        *client_facts(),
        *(f"required {field}" for field in required_fields(openapi)),
    }


if __name__ == "__main__":
    import tempfile
    from pathlib import Path

    from support import running

    with tempfile.TemporaryDirectory() as folder, running(Path(folder)) as server:
        print("\n".join(sorted(facts(server.http.get("/openapi.json").json()))))
