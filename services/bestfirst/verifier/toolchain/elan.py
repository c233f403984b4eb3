"""Finds toolchains where elan would. It never runs elan, which may answer with a download."""

import os
import re
import tomllib
from pathlib import Path

from bestfirst.core.contracts.errors import ProjectError

_ORIGIN = "leanprover/lean4"
# The releases that each channel can stand for.
_CHANNELS = {"stable": r"v[\d.]+", "beta": r"v[\d.]+-\w+", "nightly": r"nightly-.+"}


def _home() -> Path:
    return Path(os.environ.get("ELAN_HOME") or Path.home() / ".elan")


def installed() -> list[Path]:
    return [lean.parents[1] for lean in sorted(_home().glob("toolchains/*/bin/lean"))]


def variables(prefix: Path) -> dict[str, str]:
    """What elan sets for the programs of a toolchain, if this is one of its own.

    Lake keeps its artifact cache in the toolchain that they name, and elsewhere without them.
    """
    own = [folder for folder in installed() if folder.resolve() == prefix.resolve()]
    if (folder := min(own, key=Path.is_symlink, default=None)) is None:
        return {}
    name = folder.name.replace("---", ":").replace("--", "/")
    return {"ELAN_HOME": str(_home().absolute()), "ELAN_TOOLCHAIN": name}


def chosen_name(project: Path) -> str | None:
    """`ELAN_TOOLCHAIN`, or else the nearest `elan override` or `lean-toolchain` file."""
    if name := os.environ.get("ELAN_TOOLCHAIN"):
        return name
    overrides = _overrides()
    for folder in (project.resolve(), *project.resolve().parents):
        if name := overrides.get(str(folder)):
            return name
        if (file := folder / "lean-toolchain").is_file():
            if not (name := file.read_text(encoding="utf-8-sig").strip().partition("\n")[0]):
                raise ProjectError(f"{file} is empty. It should name a toolchain.")
            return str(folder / name) if (folder / name / "bin/lean").is_file() else name.strip()
    return None


def prefix_of(name: str) -> Path | None:
    """The installed toolchain of this name. A channel stands for its newest installed release."""
    if Path(name).is_absolute():
        return Path(name) if Path(name, "bin/lean").is_file() else None
    origin, _, release = name.rpartition(":")
    if (linked := _home() / "toolchains" / release).is_symlink():
        return linked
    origin = origin or _ORIGIN
    if release.startswith("nightly"):
        origin = origin.removesuffix("-nightly") + "-nightly"
    release = f"v{release}" if release[:1].isdigit() else release
    pattern = re.escape(origin.replace("/", "--") + "---")
    pattern += _CHANNELS.get(release, re.escape(release))
    found = [prefix for prefix in installed() if re.fullmatch(pattern, prefix.name)]
    return max(found, key=lambda prefix: [*map(int, re.findall(r"\d+", prefix.name))], default=None)


def _overrides() -> dict[str, str]:
    file = _home() / "settings.toml"
    try:
        return dict(tomllib.loads(file.read_text(encoding="utf-8-sig")).get("overrides", {}))
    except FileNotFoundError:
        return {}
    except tomllib.TOMLDecodeError as error:
        raise ProjectError(f"elan's {file} cannot be read: {error}") from None
