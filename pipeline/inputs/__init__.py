"""Open the files that a study names, far enough to find what is wrong before any long work."""
