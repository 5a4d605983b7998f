"""Playing a policy in environments, in NumPy alone."""
