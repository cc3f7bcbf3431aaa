"""The study file, its sample sheet, and the checks made before any work."""
