"""Known times to the first of several events, and the scores that a voter gives for them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from psn.outcomes import GroupTest, Outcome, ScoreForm, cause_specific, competing_target, placed
from psn.tasks.survival.outcome import RiskScores, Survival

_FEW_EVENTS = 10  # expected in a group


class CauseScores(ScoreForm):
    """Two risks per patient: of the event, and of its competitors, each among those who have had neither."""

    @property
    def shape(self) -> tuple[int, ...]:
        return (2,)

    def estimator(self, create: Callable[[], Any]) -> Any:
        from psn.models.cause_specific import CauseSpecific  # reading a config does not wait for scikit-learn

        return CauseSpecific([create(), create()])

    def of(self, model: Any, X: Any) -> np.ndarray:
        return model.predict(X)

    def to_latent(self, scores: np.ndarray) -> np.ndarray:
        return scores

    def from_latent(self, latent: np.ndarray) -> np.ndarray:
        return latent

    @property
    def expansion(self) -> np.ndarray:
        return np.eye(2)

    def newton_terms(self, y: np.ndarray) -> Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]:
        of_causes = [RiskScores().newton_terms(target) for target in cause_specific(y)]

        def terms(risks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            gradients, curvatures = zip(*(own(risks[:, [at]]) for at, own in enumerate(of_causes)), strict=True)
            return np.hstack(gradients), np.hstack(curvatures)

        return terms


@dataclass(eq=False)
class Competing(Outcome):
    time: np.ndarray
    cause: np.ndarray  # 0 for censoring, 1 for the event, 2 for a competing one

    @property
    def y(self) -> np.ndarray:
        return competing_target(self.time, self.cause)

    @property
    def strata(self) -> np.ndarray:
        return self.cause.astype(np.int64)

    @property
    def is_learnable(self) -> bool:
        return self.time_to(1).is_learnable

    @property
    def score_form(self) -> CauseScores:
        return CauseScores()

    def columns(self, patients: pd.Index) -> dict[str, np.ndarray]:
        return {
            "time": placed(patients, self.patients, self.time, np.nan),
            "cause": placed(patients, self.patients, self.cause, 0),
        }

    @property
    def residuals(self) -> np.ndarray:
        """Martingale residuals of both causes."""
        return np.hstack([self.time_to(cause).residuals for cause in (1, 2)])

    def concordance(self, foretold: np.ndarray) -> float:
        return self.time_to(1).concordance(foretold)

    def test_between(self, labels: np.ndarray, seed: int) -> GroupTest:
        """Gray's test. Its chi-square p is wrong for a small group, which gets a permutation p."""
        from psn.measures.gray import gray_test  # reading a config does not wait for SciPy
        from psn.measures.permutation import permutation_test

        def statistic(rows: np.ndarray) -> np.ndarray:
            return np.array([gray_test(self.time, self.cause, row).chi_square for row in rows])

        if np.bincount(labels).min() * np.mean(self.cause == 1) < _FEW_EVENTS:
            return permutation_test("Gray", statistic, labels, seed)
        test = gray_test(self.time, self.cause, labels)
        return GroupTest("Gray", test.chi_square, test.p)

    def curve(self) -> pd.DataFrame:
        from psn.measures.greenwood import incidence_curve

        return incidence_curve(self.time, self.cause)

    def effects(self, labels: np.ndarray, covariates: np.ndarray) -> pd.DataFrame:
        return self.time_to(1).effects(labels, covariates).assign(measure="cause_specific_hazard_ratio")

    def is_restated_by(self, column: pd.Series) -> bool:
        """If it restates the time to either cause or to the first of them, or is fixed by the cause."""
        views = (self.time_to(*causes) for causes in ([1], [2], [1, 2]))
        return any(view.is_restated_by(column) for view in views) or super().is_restated_by(column)

    def time_to(self, *causes: int) -> Survival:
        """With any other cause as censoring."""
        everyone = np.ones(len(self.time), np.int8)
        return Survival(self.patients, self.group, self.time, np.isin(self.cause, causes), everyone)
