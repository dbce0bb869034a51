"""Refuses an option that takes one value and is given several, of which the parser would keep only the last."""

import copy
from typing import Any, override

import typer
from typer.core import TyperGroup, TyperOption


class StrictGroup(TyperGroup):
    """As the root of the commands, it makes every command below it check its options."""

    @override
    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        _check_repeats(self)


def _check_repeats(command: Any) -> None:
    parse_args = command.parse_args

    def checked(context: Any, arguments: list[str]) -> Any:
        single = [
            each for each in command.params if isinstance(each, TyperOption) and not (each.multiple or each.count)
        ]
        collecting = copy.copy(command)
        collecting.params = [_repeatable(each) if each in single else each for each in command.params]
        given = collecting.make_parser(context).parse_args(list(arguments))[0]
        for option in single:
            if len(set(given.get(option.name) or ())) > 1:
                raise typer.BadParameter("it takes one value, and was given several", context, option)
        return parse_args(context, arguments)

    command.parse_args = checked
    for subcommand in getattr(command, "commands", {}).values():
        _check_repeats(subcommand)


def _repeatable(option: TyperOption) -> TyperOption:
    option = copy.copy(option)
    option.multiple = True
    return option
