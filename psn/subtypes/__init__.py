"""Subtypes: finding, testing and describing them, and assigning other patients. None is found from an outcome."""
