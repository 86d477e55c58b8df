"""The measures of held-out cumulative incidences."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from psn.measures.bootstrap import in_chunks, resample_counts
from psn.measures.competing import CompetingResamples, brier_times
from psn.measures.gray import gray_test
from psn.measures.incidence import incidence_at
from psn.measures.quantiles import equal_groups
from psn.tasks.base import HeldOut, Resampled, Scorer, folds_of, pooled
from psn.tasks.competing.outcome import Competing


class CompetingScorer(Scorer):
    shares = ("c_index", "uno_c_index", "auc_")

    def __init__(self, outcome: Competing, resamples: int, seed: int, horizons: list[float]) -> None:
        self.outcome, self.horizons = outcome, horizons
        self.counts = resample_counts(len(outcome.time), resamples, seed, outcome.group)
        self.fewest, self.seed = int((outcome.cause == 1).sum()), seed

    def _resampled(self, test_sets: Sequence[HeldOut]) -> Resampled:
        times = brier_times(self.outcome.time)
        curves = [
            HeldOut(pd.DataFrame(held_out.vote.incidences_.at(held_out.table, times)[:, :, 0], held_out.table.index))
            for held_out in test_sets
        ]
        found = pooled(self.outcome, test_sets), pooled(self.outcome, curves).to_numpy()
        return in_chunks(partial(self._measures, *found, folds_of(self.outcome, test_sets)), self.counts)

    def _measures(self, table: pd.DataFrame, curves: np.ndarray, folds: np.ndarray, counts: np.ndarray) -> Resampled:
        sample, risk = CompetingResamples(self.outcome.time, self.outcome.cause, counts), table["risk"].to_numpy()
        scores = {
            "c_index": sample.concordance(risk, folds),
            "uno_c_index": sample.uno(risk, folds),
            "integrated_brier": sample.integrated_brier(curves),
        }
        for horizon in self.horizons:
            incidence = table[f"incidence_{horizon:.12g}"].to_numpy(float)
            # Past the training patients' follow-up, or in a shifted batch, there is no incidence to rank by.
            scores[f"auc_{horizon:.12g}"] = sample.auc(risk if np.isnan(incidence).any() else incidence, horizon, folds)
            scores[f"incidence_bias_{horizon:.12g}"] = sample.bias(incidence, horizon)
        return scores

    def tables(self, test_sets: Sequence[HeldOut], *, is_vote: bool) -> dict[str, pd.DataFrame]:
        if not is_vote:
            return {}
        curves = pd.concat([held_out.vote.curves(held_out.table) for held_out in test_sets], ignore_index=True)
        return {"survival_curves": curves, "incidence_by_risk": self._by_risk(test_sets)}

    def _by_risk(self, test_sets: Sequence[HeldOut]) -> pd.DataFrame:
        """Predicted and observed incidence in thirds of the risk, with Gray's test between the thirds.

        The test needs independent patients. Under outer folds, each one's outcome has helped to group the others.
        """
        time, cause, table = self.outcome.time, self.outcome.cause, pooled(self.outcome, test_sets)
        third, rows = equal_groups(table["risk"], 3).to_numpy(), []
        for number in np.unique(third):
            who = third == number
            counts = {"patients": who.sum(), "events": (cause[who] == 1).sum(), "competing": (cause[who] == 2).sum()}
            row = {"risk": ("low", "middle", "high")[number], **counts}
            for horizon in self.horizons:
                row[f"predicted_{horizon:.12g}"] = table.loc[who, f"incidence_{horizon:.12g}"].mean(skipna=False)
                row[f"observed_{horizon:.12g}"] = incidence_at(time[who], cause[who], horizon)
            rows.append(row)
        test = gray_test(time, cause, third)
        is_testable = len(test_sets) == 1 and len(set(self.outcome.group)) == len(time) and test.freedom > 0
        return pd.DataFrame(rows).assign(gray_p=test.p if is_testable else np.nan)
