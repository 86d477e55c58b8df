"""Config, plan, fitting and evaluation: the only part that knows the whole pipeline."""
