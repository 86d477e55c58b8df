import numpy as np
import pytest
from scipy.spatial.distance import cdist

from psn.report.layout import positions
from psn.report.page import _packed


def test_a_patient_is_drawn_nearest_to_its_own_group():
    group = np.arange(60) % 3
    edges = [(a, b) for a in range(60) for b in range(a) if group[a] == group[b]]
    points = positions(60, edges)
    distance = cdist(points, points) + np.diag(np.full(60, np.inf))
    assert distance.min() > 0
    assert (group[distance.argmin(axis=1)] == group).all()


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_the_page_refuses_a_number_that_json_lacks(value):
    with pytest.raises(ValueError, match="not JSON"):
        _packed({"similarity": value})
