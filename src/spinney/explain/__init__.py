"""A model made readable."""
