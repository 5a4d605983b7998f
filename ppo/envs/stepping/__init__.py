"""`Batch`, the one way in which ppo steps environments, and a class of it for each kind of environment."""
