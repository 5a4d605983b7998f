"""What users see of a run's progress: the console and the plots."""
