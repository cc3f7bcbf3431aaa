"""The figures and the one-file report of a run."""
