"""Write a run's results, and open them again."""
