"""Runs pure steps in threads or on Dask, and caches their outputs. It knows nothing of patients."""
