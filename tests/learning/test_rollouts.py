"""Joining rollouts, and cutting them into sequences."""

import numpy as np

from ppo.memory import Rollout

STATE = np.dtype((np.float32, 3))


def test_joining_leaves_out_no_array():
    joined = Rollout.joined([Rollout(5, 2, STATE, 1), Rollout(5, 4, STATE, 1)])
    for name, field in vars(Rollout(5, 6, STATE, 1)).items():
        if isinstance(field, np.ndarray):
            assert getattr(joined, name).shape == field.shape, name


def test_a_sequence_follows_one_environment_and_marks_its_gaps():
    rollout = Rollout(3, 3, STATE, 1)
    rollout.is_dropped[1] = True
    rollout.is_real[1, 0] = False
    # Read row by row, the samples are numbered 0 - 1, then - - 2, then 3 - 4.
    assert rollout.sequences(2).tolist() == [[0, -1], [3, -1], [1, 2], [4, -1]]
    assert rollout.sequences(1).tolist() == [[0], [1], [2], [3], [4]]
