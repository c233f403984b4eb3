"""Log lines, each with the id of the job that it is about, in whichever service."""

import json
import logging
from contextvars import ContextVar
from datetime import UTC, datetime

from bestfirst.core.settings.cluster import ClusterSettings

JOB_HEADER = "x-job-id"
current_job: ContextVar[str] = ContextVar("job", default="")


class _JsonFormatter(logging.Formatter):
    def __init__(self, service: str) -> None:
        super().__init__()
        self._service = service

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "service": self._service,
            "logger": record.name,
            "job": current_job.get() or None,
            "message": super().format(record),
        }
        return json.dumps(line)


class _TextFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        job = f" (job {current_job.get()})" if current_job.get() else ""
        return f"{record.levelname} {record.name}{job}: {super().format(record)}"


def configure_logs(settings: ClusterSettings, service: str) -> None:
    """Libraries stay at warnings: below that, some of them print URLs and headers."""
    handler = logging.StreamHandler()
    as_json = settings.log_format == "json"
    handler.setFormatter(_JsonFormatter(service) if as_json else _TextFormatter())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("bestfirst").setLevel(settings.log_level.upper())
