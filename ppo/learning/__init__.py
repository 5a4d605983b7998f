"""The update: from a rollout to better weights."""
