"""Settings and learners: from a table to a model."""
