"""Reads users' text files."""

from pathlib import Path

from bestfirst.core.contracts.errors import BadRequestError


def read_text(path: Path, *, exact: bool = False) -> str:
    """`exact` keeps line ends and a byte-order mark, for text that goes back to its file."""
    try:
        return path.read_bytes().decode() if exact else path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise BadRequestError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        raise BadRequestError(
            f"{path}: not UTF-8 at byte {error.start}; save it as UTF-8"
        ) from None
