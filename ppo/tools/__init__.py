"""What the commands do with finished runs."""
