"""Bringing params and trained models over from Stable-Baselines3."""
