"""The base of every section of a config, and the kinds of value that sections share."""

from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator


def key(description: str, default: Any = ...) -> Any:
    """A key of a config. Its description goes into the JSON schema, and from there into the reference."""
    return Field(default, description=description)


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _expanded(cls, section: Any) -> Any:
        return cls._expand(section)

    @classmethod
    def _expand(cls, section: Any) -> Any:
        """Turn a section's shorthand, if it has one, into a mapping."""
        return section


def _name(name: str) -> str:
    if not name.replace("_", "a").replace("-", "a").isalnum():
        raise ValueError("a name may hold letters, digits, '_' and '-' only")
    return name


def listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) or value is None else [value]


def one_or_more(written: Any) -> BeforeValidator:
    return BeforeValidator(listed, json_schema_input_type=written | list[written])


Name = Annotated[str, AfterValidator(_name)]
Names = Annotated[list[str], one_or_more(str | int)]
Value = Annotated[
    str, BeforeValidator(lambda value: str(value) if isinstance(value, bool) else value, str | float | bool)
]


def _plugin(value: Any) -> Any:
    """A bare name is short for a mapping with that name and no options."""
    if isinstance(value, dict) and "name" not in value:
        raise ValueError("give a `name` beside the options")
    return {"name": value} if isinstance(value, str) else value


WrittenPlugin = str | dict[str, Any]
Plugin = Annotated[dict[str, Any], BeforeValidator(_plugin, WrittenPlugin)]
