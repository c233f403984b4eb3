"""Prints `docs/settings.md`, from the settings' own descriptions."""

import inspect
import json

from bestfirst.core.settings import Settings

HEAD = """\
# Settings

A setting comes from a flag, an environment variable or a TOML file, in that order of priority:

```sh
echo 'max_seconds = 600' > bestfirst.toml
BESTFIRST_WORKERS=4 bestfirst serve --port 9000 --config bestfirst.toml
```

A variable's name is `BESTFIRST_` and the setting's name in capitals. Write lists and tables in it
as JSON. An empty variable counts as unset. Parentheses give the HTTP status or job status that you
get past a limit. `make docs` generates this page.
"""
TITLES = {
    "Settings": "The service, Lean's limits and jobs",
    "LeanSettings": "Lean and projects",
    "ModelSettings": "The step model",
    "PlannerSettings": "Reasoning models",
    "ClusterSettings": "A shared service",
}


def row(name, field):
    is_told = field.default_factory or "Default:" in field.description
    is_empty = field.default in (None, "", [], {})
    default = "" if is_told else "none" if is_empty else f"`{json.dumps(field.default)}`"
    return f"| `{name}` | {default} | {field.description} |"


def page():
    parts, groups = [HEAD], {kind.__name__: kind for kind in Settings.__mro__}
    for group, title in TITLES.items():
        names = inspect.get_annotations(groups[group])
        rows = [row(name, Settings.model_fields[name]) for name in names]
        parts.append(
            "\n".join([f"## {title}\n\n| Setting | Default | Effect |\n|---|---|---|", *rows, ""])
        )
    return "\n".join(parts)


if __name__ == "__main__":
    print(page(), end="")
