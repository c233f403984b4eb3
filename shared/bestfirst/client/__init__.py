"""The Python client. These names are the only public ones of the package."""

from bestfirst.client.calls import Client, Event, Session
from bestfirst.core.contracts.errors import (
    BadRequestError,
    BestfirstError,
    ConflictError,
    NotFoundError,
    OverLimitError,
    UnavailableError,
)
from bestfirst.core.contracts.jobs import Budget, Job, JobStatus, ProveRequest, SearchOptions

__all__ = [
    "BadRequestError",
    "BestfirstError",
    "Budget",
    "Client",
    "ConflictError",
    "Event",
    "Job",
    "JobStatus",
    "NotFoundError",
    "OverLimitError",
    "ProveRequest",
    "SearchOptions",
    "Session",
    "UnavailableError",
]
