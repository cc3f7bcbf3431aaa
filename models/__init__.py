"""Estimators and statistics on plain arrays: no files, no Dask, no xarray."""
