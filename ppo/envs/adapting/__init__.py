"""Adapters and wrappers, which give any environment an API that the batches know, and check what it returns."""
