"""Reads what a browser knows after a sign-in, in the form of Playwright's `storage_state`."""

from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, Field, ValidationError

from plainview.broker.cookies import CONTROL, MAX_COOKIE_CHARACTERS, SAME_SITES, Cookie
from plainview.errors import PlainviewError
from plainview.policy.origins import canonical_host
from plainview.text import decode_file

MAX_FILE_BYTES = 64 << 20


def _domain(text: str) -> str:
    return "." * text.startswith(".") + canonical_host(text.removeprefix("."))


def _fits_a_header(text: str) -> str:
    if ";" in text or CONTROL.search(text):
        raise ValueError("a cookie can't hold a semicolon or a control character")
    return text


_Text = Annotated[str, Field(max_length=MAX_COOKIE_CHARACTERS), AfterValidator(_fits_a_header)]


class _Cookie(BaseModel):
    name: _Text
    value: _Text
    domain: Annotated[str, AfterValidator(_domain)]
    path: _Text = "/"
    # Negative for a cookie that lasts as long as the browser runs.
    expires: float | None = Field(default=None, allow_inf_nan=False)
    secure: bool = False
    http_only: bool = Field(default=False, alias="httpOnly")
    same_site: str | None = Field(default=None, alias="sameSite")
    partition_key: object = Field(default=None, alias="partitionKey")


class _Origin(BaseModel):
    origin: str
    local_storage: list[object] = Field(default=[], alias="localStorage")
    indexed_db: list[object] = Field(default=[], alias="indexedDB")


class StorageState(BaseModel):
    cookies: list[_Cookie]
    origins: list[_Origin] = []

    def own_cookies(self) -> list[Cookie]:
        """Without those that a site has only while it is embedded in another."""
        return [
            Cookie(
                **cookie.model_dump(include={"name", "value", "domain", "path", "secure", "http_only"}),
                expires=None if cookie.expires is None or cookie.expires < 0 else cookie.expires,
                same_site=SAME_SITES.get((cookie.same_site or "").lower(), "lax"),
            )
            for cookie in self.cookies
            if cookie.name and not cookie.partition_key
        ]

    def origins_with_storage(self) -> list[str]:
        return [origin.origin for origin in self.origins if origin.local_storage or origin.indexed_db]


def read_storage_state(file: Path) -> StorageState:
    """Raises PlainviewError, whose message never quotes a cookie."""
    try:
        with file.expanduser().open("rb") as stream:
            data = stream.read(MAX_FILE_BYTES + 1)
        if len(data) > MAX_FILE_BYTES:
            raise PlainviewError(f"{file} is larger than the limit of {MAX_FILE_BYTES >> 20} MiB")
        return StorageState.model_validate_json(decode_file(data))
    except OSError as error:
        raise PlainviewError(f"{file}: {error.strerror}") from error
    except UnicodeDecodeError:
        raise PlainviewError(f"{file}: not UTF-8 text; save it as UTF-8") from None
    except ValidationError as error:
        fault = error.errors()[0]
        place = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in fault["loc"]).lstrip(".")
        cause = f"{place}: " * bool(place) + fault["msg"].removeprefix("Value error, ")
        raise PlainviewError(f"{file} is not a Playwright storage_state file: {cause}") from None
