"""Short runs for tests, and comparing what they leave."""

from pathlib import Path

import numpy as np
import pandas as pd

from ppo import Agent, load_policy

ROOT = Path(__file__).parent.parent
SHORT = {
    "ENV_ID": "Pendulum-v1",
    "EXP_NAME": "test",
    "SEED": 1,
    "ACTOR_HU": [16],
    "CRITIC_HU": [16],
    "NUM_ITERATIONS": 4,
    "EPISODE_STEPS": 256,
    "NUM_ENVS": 4,
    "NUM_WORKERS": 0,
    "NUM_TRAIN_EPOCHS": 2,
    "MINIBATCH_SIZE": 64,
    "EVAL_EVERY": 0,
    "ISOLATE_ENVS": False,  # The check takes a second, and would spring the faults that tests plant.
}


TINY = {"EPISODE_STEPS": 24, "NUM_ENVS": 2, "NUM_TRAIN_EPOCHS": 1, "eager": True}
"""Laid over `SHORT`, it compiles nothing."""


def toy(name):
    return f"{ROOT / 'tests' / 'toys.py'}:{name}"


def hard_toy(name):
    return f"{ROOT / 'tests' / 'hard_toys.py'}:{name}"


def in_file(file, name):
    return f"{ROOT / 'tests' / file}_toys.py:{name}"


def agent(runs_dir=False, env=None, eager=False, **params):
    return Agent(SHORT | params, env, train_history_path=runs_dir, eager=eager, quiet=True)


def train(*arguments, **params):
    trained = agent(*arguments, **params)
    trained.train()
    return trained


def log(run, name):
    return pd.read_csv(Path(run) / f"{name}_logs.csv", index_col=0)


def weights(agent):
    return np.concatenate([w.ravel() for network in (agent.actor, agent.critic) for w in network.get_weights()])


def trained_policy(env_id):
    """The policy that ships for a robot or, where none does, a briefly trained one."""
    shipped = ROOT / "runs" / env_id / "pretrained"
    return load_policy(shipped if shipped.exists() else ROOT / "tests" / "data" / f"{env_id}.npz")
