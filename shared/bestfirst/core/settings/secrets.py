"""Types of settings that keep keys out of logs and error messages."""

import hashlib
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, HttpUrl, SecretStr
from pydantic_settings import NoDecode


def sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _split(value: object) -> object:
    return value.replace(",", " ").split() if isinstance(value, str) else value


def _fit_to_print(url: HttpUrl) -> HttpUrl:
    if url.username or url.password or url.query or url.fragment:
        raise ValueError("takes no credentials, query or fragment; a key goes in its `…_api_key`")
    return url


def _fit_for_a_header(key: SecretStr | None) -> SecretStr | None:
    """An HTTP library that refuses a header quotes it."""
    text = key.get_secret_value().strip() if key else ""
    if not (text.isascii() and text.isprintable()):
        raise ValueError("must be printable ASCII")
    return SecretStr(text) if text else None


PrintableUrl = Annotated[HttpUrl, AfterValidator(_fit_to_print)]
UrlList = Annotated[list[PrintableUrl], NoDecode, BeforeValidator(_split)]
HeaderSecret = Annotated[SecretStr | None, AfterValidator(_fit_for_a_header)]
