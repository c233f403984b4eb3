"""What the settings allow a request."""

from bestfirst.core.contracts.errors import BadRequestError
from bestfirst.core.contracts.jobs import ProveRequest
from bestfirst.core.settings import Settings


def budget_seconds(settings: Settings, owner: str, request: ProveRequest) -> float:
    """The job's search time. Raises if the request asks for more than its owner may have."""
    most, name = settings.max_seconds, "max_seconds"
    if (own := settings.limits(owner).job_seconds) and own < most:
        most, name = own, "job_seconds"
    if (request.budget.seconds or 0) > most:
        raise BadRequestError(f"budget.seconds: at most {most:g} ({name})")
    if request.search.workers > settings.max_job_workers:
        limit = settings.max_job_workers
        raise BadRequestError(f"search.workers: at most {limit} (max_job_workers)")
    default = settings.default_seconds
    if each := request.budget.seconds_each:
        marks = ("sorry", ":=", "=>") if request.repair else ("sorry",)
        default = each * max(sum(map((request.source or "").count, marks)), 1)  # enough for all
    return request.budget.seconds or min(default, most)
