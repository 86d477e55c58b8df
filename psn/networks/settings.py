"""The config's `network` and `fusion` sections."""

from typing import Annotated, Any, Literal

from pydantic import Field, PositiveFloat, PositiveInt

from psn.settings import Settings, key


class ScaleFreeSettings(Settings):
    powers: Annotated[list[PositiveFloat], Field(min_length=1)] = key(
        "The powers to try. The smallest that passes is taken.", [2.0 * n for n in range(1, 11)]
    )
    threshold: float = key("The scale-free index that passes.", 0.9)
    negative_slope: bool = key("Also ask that high degrees are the rarer ones.", True)


class AffinitySettings(Settings):
    neighbors: PositiveInt = key("The neighbours whose mean distance sets a patient's width.", 10)
    sigma: PositiveFloat = key("The kernel's width, relative to that.", 0.5)
    squared: bool = key("Use squared distances, as SNFtool's `groupPredict` does.", False)


class NetworkSettings(Settings):
    similarity: Literal[
        "auto", "pearson", "spearman", "cosine", "euclidean", "affinity", "jaccard", "gower", "precomputed"
    ] = key(
        "`auto` is Jaccard for 0/1 calls, Euclidean under 10 features, and else Pearson. `affinity` is SNFtool's."
        " `gower` allows text. `precomputed` takes a square matrix or an edge list in place of features.",
        "auto",
    )
    standardize: bool = key("Z-score the features first.", True)
    neighbors: PositiveInt | Literal["all"] = key("Each patient's nearest neighbours. `all` gives a dense network.", 20)
    power: PositiveFloat | Literal["scale_free"] = key("The power of the rescaled similarities.", 1.0)
    scale_free: ScaleFreeSettings = key("How `power: scale_free` chooses.", ScaleFreeSettings())
    affinity: AffinitySettings = key("Options of `similarity: affinity`.", AffinitySettings())


class SnfSettings(Settings):
    neighbors: Annotated[int, Field(ge=2)] = key("SNFtool's K, which counts the patient itself.", 10)
    iterations: PositiveInt = key("SNFtool's T.", 50)


class FusionSettings(Settings):
    method: Literal["mean", "snf"] = key("The mean of the layers' weights, or similarity network fusion.", "mean")
    snf: SnfSettings = key("Options of `method: snf`.", SnfSettings())

    @classmethod
    def _expand(cls, section: Any) -> Any:
        return {"method": section} if isinstance(section, str) else section
