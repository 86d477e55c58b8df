"""Scores of predictions, and the survival statistics behind them."""
