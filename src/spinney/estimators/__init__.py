"""The scikit-learn classes, with evaluate, report and load."""
