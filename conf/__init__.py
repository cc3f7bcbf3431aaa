"""Example studies and cluster profiles."""
