"""Tasks that predict a censored time."""
