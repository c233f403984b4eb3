"""Failures that are not a tactic's. Each message says what to do about it."""

UNBUILT = "is not built, or is out of date"  # said of a project


class BestfirstError(Exception):
    """`status` is the HTTP status that reports it."""

    status = 500


class BadRequestError(BestfirstError):
    status = 422


class NotFoundError(BestfirstError):
    status = 404


class ConflictError(BestfirstError):
    status = 409


class CallerLeftError(BestfirstError):
    """The client hung up, so nobody reads the reply."""

    status = 499


class OverLimitError(BestfirstError):
    """The service is full. The same request can succeed later."""

    status = 429


class UnavailableError(BestfirstError):
    """Broken infrastructure. Never cached, never a training label, never `not_proved`."""

    status = 503


class SetupError(UnavailableError):
    """Something has to be installed, built or configured first."""


class ProjectError(SetupError):
    """The user's Lake project is at fault."""


class OutageError(UnavailableError):
    """The database or another of our services is out of reach. A job that meets this runs again."""
