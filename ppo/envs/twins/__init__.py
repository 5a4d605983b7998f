"""Batched versions of other people's tasks, which give the same results in less time."""
