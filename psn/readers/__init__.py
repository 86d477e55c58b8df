"""Files and DataFrames become tables keyed by patient."""
