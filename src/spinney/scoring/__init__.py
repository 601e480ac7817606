"""Metrics, fold designs, intervals and the scorecard."""
