"""What a comparison's pipelines used, and the Methods' paragraph on them."""

from typing import Any

from psn.analyses.grid import AS_CONFIGURED, ITSELF, RAW, Cell
from psn.networks.settings import NetworkSettings
from psn.report.model_texts import model_text
from psn.report.step_texts import SIMILARITIES, SNF, node_features
from psn.report.steps_run import StepsRun
from psn.report.wording import enumerated, listed, options_text
from psn.store.manifest import PartEntry

_REDUCTIONS = {
    "none": "no reduction",
    "variance": "selection by variance",
    "wilcoxon": "selection by Wilcoxon rank-sum tests",
    "cox": "selection by univariate Cox models",
    "log_variation": "selection by the variance of log values",
    "pca": "principal components",
}


class GridMethods:
    """A store keeps no pipeline's fit, so this reads the levels of the cells that were scored."""

    def __init__(self, steps: StepsRun) -> None:
        self.steps, self.manifest, self.axes = steps, steps.manifest, steps.manifest.config["compare"]
        cells = steps.study.results["grid"][[*Cell._fields, "error"]]
        self.failed = len(cells[cells["error"] != ""].drop_duplicates())
        self.cells = cells[cells["error"] == ""].drop_duplicates()

    def levels(self, axis: str) -> list[str]:
        return [level for level in self.cells[axis].unique() if level]

    def _members(self, axis: str, level: str, groups: dict[str, list[str]]) -> list[str]:
        return [name for member in self.axes[axis].get(level, [level]) for name in groups.get(member, [member])]

    def _layers(self, level: str) -> list[str]:
        layers = list(self.manifest.layers)
        return self._members("sources", level, {"all": layers} | {name: [name] for name in layers})

    def parts(self) -> list[PartEntry]:
        """Those of the study's own steps that the pipelines share with it."""
        has_reduction = self.levels("reduction") == [AS_CONFIGURED]
        read = {layer for level in self.levels("sources") for layer in self._layers(level)}
        on_networks = self.cells.loc[self.cells["network"] == AS_CONFIGURED, "sources"].unique()
        linked = {layer for level in on_networks for layer in self._layers(level)}

        def is_shared(part: PartEntry) -> bool:
            if part.action == "attach":
                return part.name in linked
            return part.name in read and (has_reduction or part.action != "reduce")

        return [part for network in self.manifest.networks.values() for part in network.parts if is_shared(part)]

    def paragraph(self) -> str:
        counts = self.cells["task"].value_counts(sort=False)
        sources = (listed(self._layers(level)) for level in self.levels("sources"))
        sentences = [
            f"We compared {listed(f'{count} pipelines for {task}' for task, count in counts.items())}"
            + (f"; {self.failed} more could not be fitted." if self.failed else "."),
            f"Their sources were {enumerated(sources)}.",
        ]
        if reductions := [self._reduction(level) for level in self.levels("reduction") if level != AS_CONFIGURED]:
            sentences.append(f"The layers entered after each of: {enumerated(reductions)}.")
            is_auto = any(layer["similarity"] == "auto" for layer in self.manifest.layer_settings.values())
            if is_auto and self.levels("network"):
                sentences.append("The similarity measure was chosen from the data anew after each reduction.")
        if networks := [self._network(level) for level in self.levels("network") if level != AS_CONFIGURED]:
            sentences.append(f"Patient similarity networks were built in each of these ways: {enumerated(networks)}.")
        if fusions := [self._fusion(level) for level in self.levels("fusion")]:
            sentences.append(f"Several layers' networks were combined by {' or by '.join(fusions)}.")
        covariates = "Each also read the task's covariates." if self.axes["covariates"] else "None read a covariate."
        models = dict.fromkeys(self._model(level) for level in self.levels("model"))
        sentences += [
            f"The models read {enumerated(self._inputs())}. {covariates}",
            f"They were {enumerated(models)}.",
            "Where a pipeline had several layers or inputs that were not fused, each had its own model, and a weighted "
            "vote combined them.",
            "All pipelines shared their test patients. The best was selected on those patients, so its score is "
            "optimistic.",
        ]
        if self.manifest.config["evaluation"]["bootstrap"]:
            sentences.append("A pipeline tied with the best if the paired 95 % interval of the difference held zero.")
        return " ".join(sentences)

    def _reduction(self, level: str) -> str:
        name, options = _split(self.axes["reduction"][level])
        return _REDUCTIONS.get(name, name) + (f" ({options_text(options)})" if options else "")

    def _network(self, level: str) -> str:
        """The stored config has a level's defaults filled in, so only what differs from those is known to be its."""
        defaults = NetworkSettings().model_dump(mode="json")
        changes = {key: value for key, value in self.axes["network"][level].items() if value != defaults.get(key)}
        similarity = [SIMILARITIES[changes.pop("similarity")]] if "similarity" in changes else []
        said = ", ".join(filter(None, [*similarity, options_text(changes)]))
        return f"“{level}”" + (f" ({said})" if said else "")

    def _fusion(self, level: str) -> str:
        fusion = (self.axes["fusion"] or {"vote": "vote"}).get(level, self.manifest.config["fusion"])
        if fusion == "vote":
            return "a vote of their models"
        return SNF if fusion["method"] == "snf" else "the mean of their weights"

    def _model(self, level: str) -> str:
        return model_text(
            *_split(next(m for name, m in self.axes["models"].items() if str(m.get("as", name)) == level))
        )

    def _inputs(self) -> list[str]:
        featurizers = self.manifest.featurizers
        groups = {"topological": featurizers, "integrated": [RAW, *featurizers]}
        named = dict.fromkeys(
            name for level in self.levels("features") for name in self._members("features", level, groups)
        )

        def words(name: str) -> str:
            if name in (RAW, ITSELF):
                return "the layers' own features" if name == RAW else "the network itself"
            if name in featurizers:
                return node_features(self.steps.featurizer(name))
            return f"the centrality “{name.partition('.')[2]}” alone"

        return list(map(words, named))


def _split(plugin: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    return plugin["name"], {option: value for option, value in plugin.items() if option not in ("name", "as")}
