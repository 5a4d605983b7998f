"""Finding the user's files that a task is made of, so that a run can keep copies."""
