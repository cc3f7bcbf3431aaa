"""The study file and its sample sheet."""
