"""The search paths of well-known engines and reference sites. They are listed in searches.toml."""

import re
import tomllib
from functools import cache
from importlib.resources import files

from plainview.policy.config.fields import Section
from plainview.policy.config.path_rules import PathRule, Rules, StrictRules
from plainview.policy.origins import Origin
from plainview.policy.parse.body import read_query
from plainview.policy.request import Request
from plainview.policy.urls.patterns import OriginMap

_SHORTCUT = re.compile(r"!\S|\S!")


class _Engine(Section):
    paths: Rules
    query: str
    others: tuple[str, ...]
    shortcuts: bool = False


def is_engine(origin: Origin) -> bool:
    return any(_engines().matching(origin))


def is_search(request: Request) -> bool:
    for _, (engine, paths) in _engines().matching(request.origin):
        if any(paths.at(request.origin, request.path)):
            query = read_query(request.query)
            names = {name for name, _ in query.fields}
            is_plain = not query.unreadable and names <= {engine.query, *engine.others}
            return is_plain and engine.query in names and not has_shortcut(request)
    return False


def has_shortcut(request: Request) -> bool:
    """Whether an engine would pass the search on, as DuckDuckGo does with "!w kettles"."""
    return any(
        name == engine.query and _SHORTCUT.search(value)
        for _, (engine, _) in _engines().matching(request.origin)
        if engine.shortcuts
        for name, value in read_query(request.query).fields
    )


@cache
def _engines() -> OriginMap[tuple[_Engine, StrictRules]]:
    tables = tomllib.loads(files(__package__).joinpath("searches.toml").read_text("utf-8"))
    engines = [(engine, StrictRules(engine.paths)) for engine in map(_Engine.model_validate, tables.values())]
    return OriginMap((PathRule.parse(path).origin, entry) for entry in engines for path in entry[0].paths)
