"""Gymnasium's MuJoCo walkers, many at once. Only `batched` loads MuJoCo."""
