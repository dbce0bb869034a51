"""Secrets that a policy names and the environment holds."""

import os

from plainview.errors import PlainviewError


def secret_from_env(variable: str, key: str) -> str:
    """`key` is where the policy names the variable. Raises PlainviewError."""
    if value := os.environ.get(variable, "").strip("\r\n"):
        return value
    raise PlainviewError(
        f"{key}: the environment variable {variable} is {'empty' if variable in os.environ else 'not set'}"
    )
