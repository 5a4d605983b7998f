"""Collecting rollouts: the acting loop, in this process, in worker processes or on Ray."""
