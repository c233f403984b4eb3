"""The model's tools. Each class's docstring and fields are what the model reads."""

from dataclasses import replace

from pydantic import BaseModel, Field, ValidationError

from bestfirst.core.contracts.errors import BadRequestError
from bestfirst.core.contracts.planner import ToolCall, ToolSpec
from bestfirst.core.contracts.wire import Body, Text, explain
from bestfirst.core.tools import looking, places, wording
from bestfirst.search.agent import declarations, status
from bestfirst.search.agent.workspace import Part, Workspace
from bestfirst.search.context import HoleContext

_FIRST_WAIT_SECONDS = 6  # for the searches that a change starts
_LONGEST_SEARCH_SECONDS = 120


class Write(Body):
    """Add or replace declarations, or set the proof of the goal, or both. Gives Lean's errors, the open goals, counterexamples, and what the prover has finished."""  # noqa: E501

    declarations: Text = Field("", description="Lean text. One of the same name is replaced.")
    proof: Text = Field("", description="All the tactics that prove the goal, without `by`.")


class Edit(Body):
    """Replace a text that occurs once in your declarations or your proof. Answers as `write`."""

    old: Text
    new: Text


class _At(Body):
    lemma: Text | None = Field(None, description="One of yours. Default: the proof of the goal.")
    before: Text = Field("", description="The start of a step of its proof. Default: the first.")


class TryTactics(_At):
    """Show the goal before a step, and what each tactic leaves of it. It changes nothing."""

    tactics: list[Text] = Field([], max_length=16, description="Each is tried alone.")


class FindLemmas(_At):
    """List theorems of the project and its libraries: by `query`, or for the goal at a step."""

    query: Text = Field("", description="A pattern such as `(_ ++ _).length`, or words of a name.")


class RunCode(Body):
    """Run scratch Lean code below your declarations: `#eval`, `#check`, `#print`, `example`."""

    code: Text


class LookUp(Body):
    """Give a name's statement, doc and source. With no name, the file's outline and your text."""

    name: Text = ""


class Search(Body):
    """Wait for the prover. With `seconds`, it starts anew on one open lemma or on the goal."""

    lemma: Text | None = None
    seconds: float | None = Field(None, gt=0, le=_LONGEST_SEARCH_SECONDS)


class GiveUp(Body):
    """End your work on a goal that is false or beyond you. The user is told your reason."""

    reason: Text = Field(description="One or two sentences, with a counterexample if you have one.")


_TOOLS: dict[str, type[BaseModel]] = {
    "write": Write,
    "edit": Edit,
    "try_tactics": TryTactics,
    "find_lemmas": FindLemmas,
    "run_code": RunCode,
    "look_up": LookUp,
    "search": Search,
    "give_up": GiveUp,
}


def _spec(name: str, arguments: type[BaseModel]) -> ToolSpec:
    schema = arguments.model_json_schema()
    for each in (schema, *schema["properties"].values()):
        each.pop("title")
    return ToolSpec(name=name, description=schema.pop("description"), parameters=schema)


SPECS = [_spec(name, arguments) for name, arguments in _TOOLS.items()]


class Toolbox:
    def __init__(self, context: HoleContext, workspace: Workspace) -> None:
        self._lean = context.lean
        self._verifier = context.job.services.verifier
        self._workspace = workspace
        self.given_up: str | None = None  # the model's reason

    async def use(self, call: ToolCall) -> str:
        """A faulty call gets its fault as its result."""
        if call.name not in _TOOLS:
            return f"There is no tool `{call.name}`. The tools are: {', '.join(_TOOLS)}."
        try:
            return await self._use(_TOOLS[call.name].model_validate_json(call.arguments or "{}"))
        except ValidationError as error:
            return f"The call is malformed: {explain(error.errors())}"
        except BadRequestError as error:
            return str(error)

    async def _use(self, call: BaseModel) -> str:
        lean, workspace = self._lean, self._workspace
        match call:
            case Write():
                return await self._write(call.declarations, call.proof)
            case GiveUp():
                self.given_up = call.reason
                return call.reason
            case Edit():
                return await self._edit(call)
            case TryTactics():
                return await looking.try_tactics(lean, await self._place(call), call.tactics)
            case FindLemmas() if call.query:
                return await looking.lemmas_like(
                    lean, workspace.place(workspace.main).state, call.query
                )
            case FindLemmas():
                return await looking.lemmas_for(lean, (await self._place(call)).state)
            case RunCode():
                return await looking.run_code(
                    self._verifier, replace(workspace.above, urgent=False), call.code
                )
            case LookUp() if call.name:
                return await looking.look_up(lean, workspace.place(workspace.main).state, call.name)
            case LookUp():
                return (
                    f"{looking.outline(workspace.above.text)}\n\n{status.working_file(workspace)}"
                )
        assert isinstance(call, Search)
        part = workspace.part(call.lemma)
        if call.seconds and not part.is_closed:
            workspace.search(part, call.seconds)
        await workspace.settle(_LONGEST_SEARCH_SECONDS)
        return await status.news(lean, workspace)

    async def _write(self, text: str, proof: str, instead: Part | None = None) -> str:
        workspace, refusals = self._workspace, []
        for added in declarations.read(text, workspace.taken) if text.strip() else ():
            try:
                if isinstance(added, BadRequestError):
                    raise added
                workspace.put(added, instead)
                instead = None
            except BadRequestError as error:
                refusals.append(str(error))
        if proof.strip():
            workspace.set_proof(proof)
        await workspace.update()
        await workspace.settle(_FIRST_WAIT_SECONDS)
        return "\n\n".join([*refusals, await status.news(self._lean, workspace)])

    async def _edit(self, call: Edit) -> str:
        workspace = self._workspace
        texts = {part: part.added.text for part in workspace.parts} | {
            workspace.main: workspace.proof
        }
        try:
            wording.replaced_once("\0".join(texts.values()), call.old, call.new)
        except BadRequestError as error:
            return f"{error} Your text is now:\n{status.working_file(workspace)}"
        part, text = next((part, text) for part, text in texts.items() if call.old in text)
        new = text.replace(call.old, call.new)
        if part is workspace.main:
            return await self._write("", new or "sorry")
        if not new.removeprefix("private").strip():
            workspace.drop(part)
            return await self._write("", "")
        return await self._write(new, "", part)

    async def _place(self, call: _At) -> places.Place:
        part = self._workspace.part(call.lemma)
        root, proof = self._workspace.place(part), part.added.proof or ""
        if not (step := call.before.strip()):
            return root
        if step not in proof:
            raise BadRequestError(f"Its proof has no such step. It is:\n{proof}")
        return await places.in_proof(self._lean, root, proof, proof.index(step)) or root
