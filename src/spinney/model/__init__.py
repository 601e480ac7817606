"""The fitted model: its trees, predictions and file."""
