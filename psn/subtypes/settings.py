"""The config's `subtypes` section."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from psn.settings import Settings, key


def _not_zero(given: Any) -> Any:
    """pydantic would read 0 as `false`."""
    if given == 0 and given is not False:
        raise ValueError("should be 1 or more, `auto` or `false`")
    return given


Number = Annotated[int, Field(ge=1, le=50, strict=True)]
Clusters = Annotated[Literal["auto", False] | Number, BeforeValidator(_not_zero)]


class SubtypeSettings(Settings):
    clusters: Clusters = key("The number of subtypes. `auto` chooses it, and `false` finds none.", "auto")
    max_clusters: Annotated[int, Field(ge=2, le=30)] = key("`auto` considers up to this many.", 10)
    network: str = key("The network to divide: `fused`, or a layer's name.", "fused")

    @classmethod
    def _expand(cls, section: Any) -> Any:
        if section is True or section is None:
            return {}
        return {"clusters": section} if isinstance(section, int | str) else section
