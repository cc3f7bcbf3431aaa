"""Promoter scores: their equations, and the Dask graph that computes them."""
