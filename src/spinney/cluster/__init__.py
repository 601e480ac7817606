"""Forests grown on a Dask cluster."""
