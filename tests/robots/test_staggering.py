"""Training cuts a batch's first episodes at different times. Nobody else's are cut."""

from contextlib import closing

import gymnasium
import numpy as np
import pytest

from tests.robots.samples import A1
from tests.runs import TINY, agent

LIMIT = 10


def robots():
    return gymnasium.make_vec("ppo.robots:Walk-v0", 8, max_episode_steps=LIMIT, **A1)


def first_lengths(vector):
    vector.reset(seed=0)
    still = np.zeros(vector.action_space.shape)
    is_cut = [vector.step(still)[3] for _ in range(LIMIT)]
    return (np.argmax(is_cut, axis=0) + 1).tolist()


def test_a_users_own_loop_gets_whole_episodes():
    with closing(robots()) as vector:
        assert first_lengths(vector) == [LIMIT] * 8


@pytest.mark.parametrize("wrap", [lambda vector: vector, gymnasium.wrappers.vector.ClipAction], ids=["bare", "wrapped"])
def test_training_staggers_its_starts_and_leaves_later_episodes_whole(wrap):
    with closing(robots()) as vector:
        made = agent(env=wrap(vector), **TINY | {"NUM_ENVS": 8, "EPISODE_STEPS": 8 * LIMIT, "NUM_ITERATIONS": 1})
        made.train()
        assert len(set(made._run.history.episode_lengths)) > 2
        assert first_lengths(vector) == [LIMIT] * 8
        assert made.test(8, render=False)["lengths"] == [LIMIT] * 8
