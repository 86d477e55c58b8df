"""The fitted steps behind a study's results, found by following the manifest's parts."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from psn.pipeline.voter_spec import VoterSpec
from psn.results.contents import Contents
from psn.store.manifest import PartEntry


class StepsRun:
    """Each step is loaded once."""

    def __init__(self, study: Contents) -> None:
        self.study, self.manifest = study, study.manifest
        self.load = cache(study.store.load)
        self._voter = cache(self._read_voter)

    def _read_voter(self, key: str) -> tuple[VoterSpec, bool]:
        voter = self.study.store.load(key)  # and let go of its model, which may be large
        return voter.spec, voter.model is not None

    def behind_vote(self, task: str) -> list[PartEntry]:
        """All parts that feed a task's prediction, each after its inputs."""
        assert self.manifest.fit
        parts = self.manifest.fit.predictor

        def upstream(at: int) -> Iterator[int]:
            yield at
            for item in parts[at].inputs:
                yield from upstream(item) if isinstance(item, int) else ()

        vote = next(at for at, part in enumerate(parts) if (part.action, part.name) == ("vote", task))
        return [parts[at] for at in sorted(set(upstream(vote)))]

    def voters(self, task: str) -> list[VoterSpec]:
        """Those that were fitted, and so without any that abstained."""
        found = [self._voter(part.step) for part in self.behind_vote(task) if part.action == "score"]
        return [spec for spec, is_fitted in found if is_fitted]

    def featurizer(self, name: str) -> Any:
        """As it was fitted on one of the networks."""
        return self.load(next(net.features[name] for net in self.manifest.networks.values() if name in net.features))
