"""What users see: the console, curves, windows and videos."""
