"""Measurements of promotree beside the tools that people use for the same work."""
