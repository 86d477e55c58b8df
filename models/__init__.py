"""Models that vote: scikit-learn estimators for labels, censored times and continuous values."""

from psn.models.aft import AcceleratedFailureTime
from psn.models.bagging import BaggedAFT
from psn.models.discriminant import LinearDiscriminant
from psn.models.forest import RandomForest, RegressionForest, SurvivalForest
from psn.models.genetic import GeneticSelector
from psn.models.linear import LinearRegression
from psn.models.neighbourhood import NeighbourhoodHazard, NeighbourMean
from psn.models.nu_svr import SupportVectorRegression
from psn.models.propagation import LabelPropagation
from psn.models.ridge import RidgeCox, RidgeLogistic, RidgeRegression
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
    "LinearRegression",
    "NeighbourMean",
    "NeighbourhoodHazard",
    "RandomForest",
    "RegressionForest",
    "RidgeCox",
    "RidgeLogistic",
    "RidgeRegression",
    "SupportVectorMachine",
    "SupportVectorRegression",
    "SupportVectorSurvival",
    "SupportVectorVote",
    "SurvivalForest",
]
