"""psn as scikit-learn estimators."""
