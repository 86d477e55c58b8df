"""Tasks that predict a class."""
