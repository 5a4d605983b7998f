"""What users see of a run's progress: the console, plots, tables, the signs of trouble, and trackers."""
