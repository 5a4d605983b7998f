"""Trying an environment out: what it is, whether it repeats, and whether its copies disturb each other."""
