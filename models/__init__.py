"""Models that vote: scikit-learn estimators for labels and for censored times."""

from psn.models.aft import AcceleratedFailureTime
from psn.models.bagging import BaggedAFT
from psn.models.discriminant import LinearDiscriminant
from psn.models.forest import RandomForest, SurvivalForest
from psn.models.genetic import GeneticSelector
from psn.models.neighbourhood import NeighbourhoodHazard
from psn.models.propagation import LabelPropagation
from psn.models.ridge import RidgeCox, RidgeLogistic
from psn.models.similarity import LearntSimilarity  # noqa: F401  # a voter for configs, and no estimator of tables
from psn.models.svm import SupportVectorMachine
from psn.models.svr import SupportVectorSurvival
from psn.models.svr_vote import SupportVectorVote

__all__ = [
    "AcceleratedFailureTime",
    "BaggedAFT",
    "GeneticSelector",
    "LabelPropagation",
    "LinearDiscriminant",
    "NeighbourhoodHazard",
    "RandomForest",
    "RidgeCox",
    "RidgeLogistic",
    "SupportVectorMachine",
    "SupportVectorSurvival",
    "SupportVectorVote",
    "SurvivalForest",
]
