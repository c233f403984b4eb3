"""Mends the imports of modules that have moved or are deprecated, before anything is built."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from bestfirst.apps.writing.journal import Journal
from bestfirst.apps.writing.target import Target
from bestfirst.core.contracts.jobs import Edit
from bestfirst.core.lean_text.commands import header_lines, imported_modules
from bestfirst.core.lean_text.tokens import tokens_of
from bestfirst.core.runtime.files import lean_files, read_text
from bestfirst.verifier.project.lake_project import LakeProject

_MOST_CANDIDATES = 5
_IGNORE = "deprecated_module: ignore"  # in a comment, by which Lean does not warn of an import
_SHIM = re.compile(r'deprecated_module(?: "(?:\\.|[^"\\])*")?(?: \( since := "[^"]*" \))?')


@dataclass
class Header:
    """What was done to one file's imports."""

    before: str
    after: str
    edits: list[Edit] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


class ImportEdits:
    def __init__(self, journal: Journal, *, write: bool) -> None:
        self._journal = journal
        self._write = write
        self.edits: dict[Path, Header] = {}

    def make(self, project: LakeProject, files: list[Path]) -> bool:
        """Says whether it has written a file."""
        library, written = _Library(project), False
        for file in (project.root / name for name in files):
            header = _mended(read_text(file, exact=True), library)
            if header.edits and self._write:
                target = Target(file, header.before, self._journal, lambda _: [])
                target.save(header.after)
                written |= target.is_written
                header.warnings += filter(None, [target.why_unsaved])
            if header.edits or header.warnings:
                self.edits[file] = header
        return written


class _Library:
    """The sources of the modules that a project can import."""

    def __init__(self, project: LakeProject) -> None:
        self._folders = project.source_folders
        self._known: dict[str, tuple[list[str], str]] = {}

    def source(self, module: str) -> Path | None:
        name = Path(*module.replace("«", "").replace("»", "").split("."))
        sources = (folder / name.parent / f"{name.name}.lean" for folder in self._folders)
        return next((source for source in sources if source.is_file()), None)

    def successors(self, module: str) -> tuple[list[str], str]:
        """What to import in its place, and why. With none, the text is a warning or empty."""
        if module not in self._known:
            source = self.source(module)
            self._known[module] = self._behind(module, source) if source else self._moved(module)
        return self._known[module]

    def _behind(self, module: str, source: Path) -> tuple[list[str], str]:
        """A deprecated module that still declares something has to stay."""
        if b"deprecated_module" not in source.read_bytes():
            return [], ""
        tokens = tokens_of(text := read_text(source))
        rest = tokens[sum(map(len, header_lines(tokens))) :]
        if not _SHIM.fullmatch(" ".join(token.text for token in rest)):
            return [], ""
        return imported_modules(text), f"`{module}` is deprecated for what it imports."

    def _moved(self, module: str) -> tuple[list[str], str]:
        """To the one module that has the most of its name's last parts."""
        parts = module.split(".")
        if not any((folder / parts[0]).is_dir() for folder in self._folders):
            return [], ""  # its library may have no sources here
        best = sorted(self._ending_like(parts), reverse=True)
        names = [name for score, name in best if score == best[0][0]]
        if len(names) == 1:
            return names, f"`{module}` is gone, and only `{names[0]}` has its name."
        listed = ", ".join(f"`{name}`" for name in names[:_MOST_CANDIDATES])
        return [], f"The module `{module}` is gone." + f" Candidates: {listed}." * bool(names)

    def _ending_like(self, parts: list[str]) -> Iterator[tuple[int, str]]:
        telling = parts[:-1] if parts[-1] in ("Basic", "Defs", "Lemmas") else parts
        for name in self._modules.get(parts[-1], ()) or self._modules.get("Basic", ()):
            if telling[-1] in name[1:]:
                yield 2 * len(set(parts) & set(name)) + (name[0] == parts[0]), ".".join(name)

    @cached_property
    def _modules(self) -> Mapping[str, list[tuple[str, ...]]]:
        """By their last part."""
        found: dict[str, list[tuple[str, ...]]] = {}
        for folder in filter(Path.is_dir, self._folders):
            for file in lean_files(folder):
                found.setdefault(file.stem, []).append(
                    file.relative_to(folder).with_suffix("").parts
                )
        return found


def _mended(text: str, library: _Library) -> Header:
    header, lines = Header(text, text), [*header_lines(tokens_of(text))]
    imports = [line for line in lines if any(token.text == "import" for token in line)]
    is_shim = any(token.text == "deprecated_module" for token in tokens_of(text))
    present = {text[line[0].start : line[-1].stop] for line in imports}
    for line in reversed(imports):
        names, reason = library.successors(line[-1].text)
        rests = (text[each[-1].stop :].partition("\n")[0] for each in (line, lines[0]))
        is_meant = any(_IGNORE in rest for rest in rests) or is_shim
        if is_meant and library.source(line[-1].text):
            continue
        start, stop = line[0].start, line[-1].stop
        if not names:
            header.warnings += [reason] * bool(reason)
            continue
        wanted = [text[start : line[-1].start] + name for name in names]
        new = [each for each in wanted if each not in present]
        present.update(new)
        ending = "\r\n" if "\r\n" in text else "\n"
        end = stop + len(ending) * (not new and text.startswith(ending, stop))
        header.after = header.after[:start] + ending.join(new) + header.after[end:]
        number = text.count("\n", 0, start) + 1
        edit = Edit(
            kind="import", line=number, old=text[start:stop], new="\n".join(new), reason=reason
        )
        header.edits.insert(0, edit)
    return header
