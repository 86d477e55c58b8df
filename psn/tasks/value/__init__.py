"""Tasks that predict a continuous value."""
