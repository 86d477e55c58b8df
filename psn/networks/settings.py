"""The config's `network` and `fusion` sections."""

from typing import Annotated, Any, Literal

from pydantic import Field, PositiveFloat, PositiveInt

from psn.settings import Settings


class ScaleFreeSettings(Settings):
    powers: Annotated[list[PositiveFloat], Field(min_length=1)] = Field(default=[2.0 * n for n in range(1, 11)])
    threshold: float = 0.9
    negative_slope: bool = True


class AffinitySettings(Settings):
    neighbors: PositiveInt = 10
    sigma: PositiveFloat = 0.5
    squared: bool = False


class NetworkSettings(Settings):
    similarity: Literal["auto", "pearson", "spearman", "cosine", "euclidean", "affinity", "jaccard", "gower"] = "auto"
    standardize: bool = True
    neighbors: PositiveInt | Literal["all"] = 20
    power: PositiveFloat | Literal["scale_free"] = 1.0
    scale_free: ScaleFreeSettings = ScaleFreeSettings()
    affinity: AffinitySettings = AffinitySettings()


class SnfSettings(Settings):
    neighbors: Annotated[int, Field(ge=2)] = 10
    iterations: PositiveInt = 50


class FusionSettings(Settings):
    method: Literal["mean", "snf"] = "mean"
    snf: SnfSettings = SnfSettings()

    @classmethod
    def _expand(cls, section: Any) -> Any:
        return {"method": section} if isinstance(section, str) else section
