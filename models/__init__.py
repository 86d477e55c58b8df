"""Models that vote: scikit-learn estimators for labels and for censored times."""

from psn.models.discriminant import LinearDiscriminant
from psn.models.forest import RandomForest
from psn.models.neighbourhood import NeighbourhoodHazard
from psn.models.propagation import LabelPropagation
from psn.models.ridge import RidgeCox, RidgeLogistic
from psn.models.svm import SupportVectorMachine

__all__ = [
    "LabelPropagation",
    "LinearDiscriminant",
    "NeighbourhoodHazard",
    "RandomForest",
    "RidgeCox",
    "RidgeLogistic",
    "SupportVectorMachine",
]
