"""The settings of the step model. `docs/models.md` gives each one's effect."""

from typing import Literal

from pydantic import BaseModel


class ModelSettings(BaseModel):
    backend: Literal["builtin"] = "builtin"
