"""The parts that requests and replies are made of.

A request is strict. A reply or a stored record may come from a later release, so its reader ignores
unknown fields: a plain `BaseModel` or dataclass does that, and a `Body` needs `echoed`, or
`extra="ignore"` where it is validated.
"""

from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, computed_field


def _storable(text: str) -> str:
    if "\0" in text:
        raise ValueError("contains a NUL character")
    try:
        text.encode()
    except UnicodeEncodeError:
        raise ValueError("contains a lone surrogate") from None
    return text


Text = Annotated[str, AfterValidator(_storable)]


def _not_sorry(name: str) -> str:
    if name == "sorryAx":
        raise ValueError("`sorry` cannot be allowed")
    return name


AllowedAxioms = Annotated[
    list[Annotated[Text, AfterValidator(_not_sorry)]],
    Field(max_length=100, description="Further axioms by name, or `native`."),
]
# The final check: the worker's, or the portable one with or without a replay by `leanchecker`.
Check = Literal["kernel", "leanchecker", "audit"]
_WEAKNESSES = {
    "kernel": "",
    "leanchecker": "It is weaker than the worker's: it compares statements as they are printed.",
    "audit": "It is weaker than the worker's: no second process replays the proofs.",
}


class Body(BaseModel):
    """A misspelt field is refused, since ignoring it would silently change the request."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


def echoed(body: type[Body]) -> BeforeValidator:
    """Annotates a part of a request that a reply repeats, to ignore unknown fields there."""
    return BeforeValidator(lambda value: body.model_validate(value, extra="ignore"))


class Theorem(BaseModel):
    """As LeanDojo names one."""

    model_config = ConfigDict(frozen=True)

    url: Text
    commit: Text
    file_path: Text
    full_name: Text


class RequestedTheorem(Theorem, Body):
    """As LeanDojo names one."""

    model_config = ConfigDict(from_attributes=True)


class Trust(BaseModel):
    """What a verdict rests on."""

    lean: str
    check: Check = "kernel"
    no_sandbox: str | None = Field(None, description="Why Lean ran without one, if it did.")
    kernel_bugs: str | None = Field(None, description="Set if this Lean has known proofs of False.")

    @computed_field(description="The check and a missing sandbox, in words.")  # type: ignore[prop-decorator]
    @property
    def notices(self) -> list[str]:
        check = f"Check: {self.check}, on Lean {self.lean}. {_WEAKNESSES[self.check]}".strip()
        return [check, *filter(None, [self.sandbox_notice])]

    @property
    def sandbox_notice(self) -> str | None:
        return (
            self.no_sandbox and f"No sandbox: {self.no_sandbox}. Lean ran with the user's rights."
        )


class Diagnostic(BaseModel):
    """Lines count from 1 and columns from 0, in characters, as Lean prints them."""

    line: int
    column: int
    severity: Literal["error", "warning", "info"] = "error"
    message: str
    end_line: int | None = None
    end_column: int | None = None

    @property
    def summary(self) -> str:
        return f"line {self.line}: {self.message.splitlines()[0] if self.message else 'error'}"


def explain(errors: Iterable[Mapping[str, Any]]) -> str:
    """Pydantic's errors in one line. The input is left out: it can be huge, or a secret."""
    causes = map(_cause, islice(errors, 5))
    return "; ".join(causes).encode(errors="backslashreplace").decode()[:1000]


def _cause(error: Mapping[str, Any]) -> str:
    place = ".".join(map(str, error["loc"]))
    message: str = error["msg"].removeprefix("Value error, ")
    return f"{place}: {message}" if place else message
