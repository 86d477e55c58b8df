"""The bagged ensemble of Grimes et al. (2018), without its leaks."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self

import numpy as np
from annotated_types import Gt, MinLen

from psn.engine.workspace import in_parallel
from psn.measures.bootstrap import ratio
from psn.measures.censoring import Resamples
from psn.measures.logrank import logrank
from psn.models.aft import AcceleratedFailureTime, Count, LearnerName
from psn.models.base import TimeModel
from psn.models.imputation import impute
from psn.models.rank_aggregation import aggregate_ranks
from psn.models.tags import ModelTags
from psn.outcomes import survival_target, time_and_event
from psn.registry import register_model


@register_model("bagged_aft")
class BaggedAFT(TimeModel):
    """In each bootstrap bag, keeps the candidate that ranks best out of bag; predicts their geometric mean.

    The candidates are least squares on the covariates, and each learner on each block with the covariates.
    A bag's censored times are imputed once, from that bag alone. Out of bag the candidates meet the real
    times, and are ranked by IPCW RMSE and by the logrank statistic of low predicted survival at each horizon.

    Parameters
    ----------
    learners, bags
        What to try on each block, and how many times.
    imputer
        The learner of the AFT model that completes a bag.
    footrule
        ``weighted`` also counts how far apart two scores are.
    blocks, unpenalized, horizons
        Each layer's column positions, the covariates', and the task's horizons. The engine fills these in.

    Attributes
    ----------
    winners_
        Each bag's learner and block; the block is −1 for the covariates alone.
    """

    tags = ModelTags(
        is_linear=True,
        attributes=True,
        fit_inputs=("subgroup",),
        task_options=("horizons",),
        column_options=("unpenalized", "blocks"),
        out_of_fold="out_of_bag",
    )

    def __init__(
        self,
        *,
        learners: Annotated[Sequence[LearnerName], MinLen(1)] = ("pls", "sparse_pls", "lasso", "elastic_net"),
        bags: Count = 20,
        imputer: LearnerName = "pls",
        footrule: Literal["plain", "weighted"] = "plain",
        blocks: Sequence[Sequence[int]] = (),
        unpenalized: Sequence[int] = (),
        horizons: Sequence[Annotated[float, Gt(0)]] = (),
        random_state: int = 0,
    ) -> None:
        self.learners = learners
        self.bags = bags
        self.imputer = imputer
        self.footrule = footrule
        self.blocks = blocks
        self.unpenalized = unpenalized
        self.horizons = horizons
        self.random_state = random_state

    def fit(self, X: Any, y: np.ndarray, subgroup: np.ndarray | None = None) -> Self:
        """`subgroup` marks the patients among whom the logrank measures are taken; by default all."""
        X, *_ = self._timed_data(X, y, log=True)
        subgroup = np.ones(len(X), bool) if subgroup is None else np.asarray(subgroup, bool)
        found = in_parallel(lambda bag: self._bag(X, y, subgroup, bag), range(self.bags), "bags")
        weights, left_out = np.array([bag[0] for bag in found]), np.array([bag[1] for bag in found])
        self.winners_ = [bag[2] for bag in found]
        self.intercept_, self.coef_ = weights[:, 0].mean(), weights[:, 1:].mean(axis=0)
        log_times = weights[:, :1] + weights[:, 1:] @ X.T
        self.out_of_bag_ = ratio((log_times * left_out).sum(axis=0), left_out.sum(axis=0))
        return self

    def fit_out_of_fold(
        self, X: Any, y: np.ndarray, folds: np.ndarray, subgroup: np.ndarray | None = None
    ) -> np.ndarray:
        return np.array([-self.fit(X, y, subgroup).out_of_bag_] * len(folds))

    def _bag(
        self, X: np.ndarray, y: np.ndarray, subgroup: np.ndarray, bag: int
    ) -> tuple[np.ndarray, np.ndarray, tuple[str, int]]:
        random, (time, event) = np.random.default_rng([self.random_state, bag]), time_and_event(y)
        while True:
            drawn = random.integers(len(X), size=len(X))
            left_out = ~np.isin(np.arange(len(X)), drawn)
            if len(np.unique(drawn[event[drawn]])) >= 2 and left_out.any():
                break
        seed, free = int(random.integers(2**31)), list(self.unpenalized)
        imputer = AcceleratedFailureTime(self.imputer, unpenalized=free, random_state=seed).fit(
            X[drawn], y[drawn], drawn
        )
        (completed,) = impute(np.log(time[drawn]), event[drawn], np.log(imputer.predict(X[drawn])), 1, "own", random)
        target = survival_target(np.exp(completed), np.ones(len(X), bool))
        blocks = self.blocks or [range(X.shape[1])]
        candidates: list[tuple[LearnerName, int]] = [("least_squares", -1)] if free else []
        candidates += [(learner, block) for block in range(len(blocks)) for learner in self.learners]
        weights = np.zeros((len(candidates), 1 + X.shape[1]))
        for row, (learner, block) in zip(weights, candidates, strict=True):
            columns = np.array(
                [*free, *(column for column in (blocks[block] if block >= 0 else []) if column not in free)], int
            )
            model = AcceleratedFailureTime(learner, unpenalized=range(len(free)), random_state=seed)
            model.fit(X[np.ix_(drawn, columns)], target, drawn)
            row[0], row[1 + columns] = model.intercept_, model.coef_
        predicted = self._as_time(weights[:, :1] + weights[:, 1:] @ X[left_out].T)
        losses = self._losses(time[left_out], event[left_out], subgroup[left_out], predicted)
        winner = aggregate_ranks(losses, weighted=self.footrule == "weighted")[0][0]
        return weights[winner], left_out, candidates[winner]

    def _losses(self, time: np.ndarray, event: np.ndarray, subgroup: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        sample = Resamples(time, event)
        losses = [[sample.rmse(own)[0] for own in predicted]]
        for horizon in self.horizons if subgroup.any() else ():
            losses.append(
                [-logrank(time[subgroup], event[subgroup], own[subgroup] <= horizon).chi_square[0] for own in predicted]
            )
        return np.array(losses)

    def predict(self, X: Any) -> np.ndarray:
        return self._as_time(self._checked(X) @ self.coef_ + self.intercept_)

    def contributions(self, X: np.ndarray, baseline: np.ndarray, direction: np.ndarray) -> np.ndarray:
        return self._to_risk((X - baseline) * self.coef_, baseline @ self.coef_ + self.intercept_) * direction
