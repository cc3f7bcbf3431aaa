"""Start or join a Dask cluster, and make sure that it can do the work."""
