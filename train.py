"""Train a policy from a params file. The same as `ppo train`."""

from ppo.cli import main

if __name__ == "__main__":
    main("train")
