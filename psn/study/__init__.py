"""Plans the steps of a study, and launches them."""
