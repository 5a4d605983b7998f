"""Watch and score a saved policy. The same as `ppo evaluate`."""

from ppo.cli import main

if __name__ == "__main__":
    main("evaluate")
