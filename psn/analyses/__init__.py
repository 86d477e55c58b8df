"""Analyses: each adds named tables to a study's results. `psn.analyses.run` lists those of `psn run`."""
