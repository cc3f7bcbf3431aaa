"""Fit and judge the models of each cell line, and compare cell lines."""
