"""The types that policy keys are made of. They take what people type: any letter case, one item for a list."""

from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict

from plainview.policy.urls.patterns import OriginPattern


def _checked_pattern(text: str) -> str:
    OriginPattern.parse(text)
    return text.strip()


def _as_list(value: object) -> object:
    return [value] if isinstance(value, str) else value


def _as_word(value: object) -> object:
    return value.strip().lower().replace("_", "-") if isinstance(value, str) else value


Word = BeforeValidator(_as_word)
OneOrMany = BeforeValidator(_as_list)
Pattern = Annotated[str, AfterValidator(_checked_pattern)]
Patterns = Annotated[tuple[Pattern, ...], OneOrMany]
Words = Annotated[tuple[Annotated[str, Word], ...], OneOrMany]
Mode = Annotated[Literal["read-only", "action"], Word]


class Section(BaseModel):
    """A table in the policy file. The string under each field is its help."""

    model_config = ConfigDict(extra="forbid", frozen=True)
