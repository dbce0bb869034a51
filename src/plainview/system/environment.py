"""What the environment holds: secrets, and what one of plainview's processes tells another."""

import os
from pathlib import Path

from plainview.errors import PlainviewError
from plainview.text import decode_file

# "model" where nothing but a model reads the responses.
READER_VARIABLE = "PLAINVIEW_READER"


def secret_from_env(variable: str, key: str) -> str:
    """`key` is where the policy names the variable. Raises PlainviewError."""
    if value := os.environ.get(variable, "").strip("\r\n"):
        return value
    raise PlainviewError(
        f"{key}: the environment variable {variable} is {'empty' if variable in os.environ else 'not set'}"
    )


def deployment_secret(variable: str, shortest: int) -> str:
    """The variable's value, else what is in the file that VARIABLE_FILE names, else "". Raises PlainviewError."""
    value, file = os.environ.get(variable, "").strip(), os.environ.get(f"{variable}_FILE")
    if file and not value:
        try:
            value = decode_file(Path(file).expanduser().read_bytes()).strip()
        except OSError as error:
            raise PlainviewError(f"{variable}_FILE: {file}: {error.strerror}") from error
        except UnicodeDecodeError:
            raise PlainviewError(f"{variable}_FILE: {file} is not UTF-8 text") from None
    if (value or file) and len(value) < shortest:
        raise PlainviewError(f"{variable} needs {shortest} characters or more; `openssl rand -hex 32` makes one")
    return value
