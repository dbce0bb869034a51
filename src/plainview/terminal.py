"""Text from pages and users, made safe to print."""


def printable(text: str, limit: int | None = None) -> str:
    """One line, with control and invisible characters spelled out, cut to `limit` characters."""
    line = " ".join(text.split())
    if limit is not None and len(line) > limit:
        line = line[: limit - 1] + "…"
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in line)
