"""Similarity between patients, the networks built from it, and their fusion."""
