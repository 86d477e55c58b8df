"""The base of every section of a config."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field, model_validator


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
