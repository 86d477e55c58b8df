"""The base of every section of a config."""

from typing import Any

from pydantic import BaseModel, ConfigDict, model_validator
from pydantic_core import PydanticCustomError

from psn.errors import suggestion


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, section: Any) -> Any:
        section = cls._expand(section)
        for key in section if isinstance(section, dict) else ():
            if key not in cls.model_fields:
                context = {"key": key, "hint": suggestion(key, cls.model_fields)}
                raise PydanticCustomError("unknown_key", "unknown key. {hint}", context)
        return section

    @classmethod
    def _expand(cls, section: Any) -> Any:
        """Turn a section's shorthand, if it has one, into a mapping."""
        return section
