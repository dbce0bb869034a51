"""The policy reference, from the schema. `plainview policy reference` prints it, and `make docs` saves it."""

import ast
import inspect
import json
from collections.abc import Iterator
from importlib.resources import files
from itertools import pairwise
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeAliasType, Union, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from plainview.policy.config.loading import section_of
from plainview.policy.config.presets import preset, preset_names
from plainview.policy.config.schema import Policy

_TYPE_NAMES = {bool: "boolean", int: "integer", float: "number"}
_BOUNDS = {"ge": "≥", "gt": ">", "le": "≤", "lt": "<"}


def reference() -> str:
    template = files(__package__).joinpath("reference.md").read_text("utf-8")
    keys = "\n".join(_tables(Policy, "", "Top level")).strip()
    return template.replace("{keys}", keys).replace("{presets}", "\n".join(map(_preset_row, preset_names())))


def _preset_row(name: str) -> str:
    chosen = preset(name)
    lists = {
        "allow": chosen.allow,
        "subresources": chosen.subresources,
        "reads": chosen.reads,
        "POST": [url for model in chosen.models for url in model.urls],
        "GET": [url for model in chosen.models for url in model.lookups],
        "key in": [variable for model in chosen.models for variable in model.key_env or ()],
    }
    cells = (
        f"{key}: " + ", ".join(f"`{text.removeprefix('https://')}`" for text in texts)
        for key, texts in lists.items()
        if texts
    )
    return f"| `{name}` | {chosen.summary} | {'<br>'.join(cells)} |"


def _tables(model: type[BaseModel], prefix: str, title: str) -> Iterator[str]:
    yield f"### {title}\n"
    if prefix:
        yield f"{inspect.cleandoc(model.__doc__ or '')}\n"
    yield "| Key | Type | Default | Meaning |\n|---|---|---|---|"
    helps = dict(_helps(model))
    for name, field in model.model_fields.items():
        if not section_of(field.annotation):
            meaning = " ".join(helps.get(name, "").split()).replace("|", "\\|")
            yield f"| `{name}` | {_type(field.annotation)}{_bounds(field)} | {_default(field)} | {meaning} |"
    yield ""
    for name, field in model.model_fields.items():
        if section := section_of(field.annotation):
            container = get_origin(field.annotation)
            key = f"{prefix}{name}{'.NAME' if container is dict else ''}"
            yield from _tables(section, f"{key}.", f"`[[{key}]]`" if container in (tuple, list) else f"`[{key}]`")


def _helps(model: type[BaseModel]) -> Iterator[tuple[str, str]]:
    """The string under each field. pydantic can find them too, but would do so at every start."""
    for kind in reversed(model.__mro__[: model.__mro__.index(BaseModel)]):
        for pair in pairwise(ast.iter_child_nodes(ast.parse(inspect.getsource(kind)).body[0])):
            match pair:
                case ast.AnnAssign(target=ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                    yield name, text


def _type(annotation: Any) -> str:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if isinstance(annotation, TypeAliasType):
        return _type(annotation.__value__)
    if origin is Annotated:
        return _type(arguments[0])
    if origin is Literal:
        return " or ".join(f"`{json.dumps(choice)}`" for choice in arguments)
    if origin in (Union, UnionType):
        return " or ".join(_type(choice) for choice in arguments if choice is not NoneType)
    if origin in (tuple, list, frozenset):
        item = _type(arguments[0])
        return f"list of {item}{'' if item.endswith('`') else 's'}"
    return "table" if origin is dict else _TYPE_NAMES.get(annotation, "string")


def _bounds(field: FieldInfo) -> str:
    limits = ((sign, getattr(item, name, None)) for item in field.metadata for name, sign in _BOUNDS.items())
    return "".join(f" {sign} {limit}" for sign, limit in limits if limit is not None)


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    default = field.get_default(call_default_factory=True)
    return "none" if default is None else f"`{json.dumps(default, default=str)}`"
