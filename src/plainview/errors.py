"""The one exception that is meant for a person."""


class PlainviewError(Exception):
    """Something the user can mend. The message names the cause, and commands print it with no traceback."""
