"""The steps a second that this machine could make if a trainer cost nothing but its arithmetic, or its physics."""

import time
import timeit
from contextlib import closing
from itertools import pairwise

import numpy as np

from benchmarks.measuring import ROOT
from ppo import load_policy
from ppo.robots import Walk

SIDE = 1024
ROBOTS = 256
STEPS = 200


def products_of(*widths):
    """The multiplications of one row through dense layers of these widths."""
    return sum(inputs * outputs for inputs, outputs in pairwise(widths))


def of_arithmetic(products, epochs, in_first_layer=0):
    """A step is one pass forwards to act and to value, and in each epoch one forwards and two backwards.

    The first layer has only one backwards. The machine's rate is that of a large matrix product on all its cores.
    """
    matrix = np.ones((SIDE, SIDE), np.float32)
    products_a_second = SIDE**3 / min(timeit.repeat(lambda: matrix @ matrix, number=1, repeat=30))
    return round(products_a_second / (products + epochs * (3 * products - in_first_layer)))


def of_a1s_physics():
    """Only the time inside the engine's step counts, while the shipped policy walks."""
    policy = load_policy(ROOT / "runs" / "Walk-v0" / "pretrained")
    with closing(Walk(ROBOTS, max_episode_steps=Walk.episode_steps, model="a1/a1.urdf")) as walk:
        bare_step = walk.engine.step
        seconds = []

        def timed_step(*arguments):
            began = time.perf_counter()
            blown_up = bare_step(*arguments)
            seconds.append(time.perf_counter() - began)
            return blown_up

        walk.engine.step = timed_step
        observations, _ = walk.reset(seed=0)
        for _ in range(STEPS):
            observations, *_ = walk.step(policy.act_batch(observations))
    return round(ROBOTS / np.median(seconds))
