"""The episodes on which an exported model is compared with its policy.

A turn is one choice of an action, with the observation that it was chosen at. A `source` is the recipe for a task.
"""

import copy
from typing import Any

import numpy as np
from gymnasium import Space
from gymnasium.spaces import Box

from ppo.base import Array
from ppo.envs import EnvSource, open_batch
from ppo.playing import Onlookers, Player, Turn, play
from ppo.policy import Policy
from ppo.spaces import assembled, leaves_of, part_of

TURNS = 300
"""How many turns the episodes have in all."""

RANDOM_EPISODE_LENGTH = 30
"""How many turns go into each episode of random observations, so that a policy's memory is tried too."""

Episodes = list[list[Turn]]
"""The turns of each episode, in order."""


def real_episodes(policy: Policy, source: EnvSource) -> Episodes:
    """Episodes of the policy in its task. Its actions are sampled, which visits more states than the likeliest do."""
    player = Player(policy.spaces, policy, stochastic=True)
    episodes: Episodes = []

    def keep(turn: Turn) -> None:
        episodes[-1].append(copy.deepcopy(turn))  # Environments may reuse their arrays.

    turns_so_far = 0
    with open_batch(source, policy.spaces) as batch:
        while turns_so_far < TURNS:
            episodes.append([])
            play(batch, player, seed=turns_so_far, onlookers=Onlookers(on_turn=keep))
            episodes[-1] = episodes[-1][: TURNS - turns_so_far]
            turns_so_far += len(episodes[-1])
    return episodes


def random_episodes(policy: Policy) -> Episodes:
    """Episodes of made-up observations, for a policy whose task cannot be made. Numbers are spread as in training."""
    space = copy.deepcopy(policy.observation_space)
    space.seed(0)
    generator = np.random.default_rng(0)
    # The first layer always holds the mean and deviation of the inputs, for a whole stack of observations.
    standardise = policy.snapshot()["layers"][0]
    frame_size = policy.spaces.observations.size
    player = Player(policy.spaces, policy)

    episodes = []
    for seed in range(TURNS // RANDOM_EPISODE_LENGTH):
        player.start(seed)
        turns = []
        for _ in range(RANDOM_EPISODE_LENGTH):
            noise = generator.standard_normal(len(standardise["mean"]))
            stacked_frames = standardise["mean"] + noise / standardise["inverse_std"]
            observation = _random_observation(policy, space, numbers=stacked_frames[-frame_size:])
            turns.append(player.act(observation, None))
        episodes.append(turns)
    return episodes


def _random_observation(policy: Policy, space: Space[Any], numbers: Array) -> Any:
    """A sample of `space`, the policy's observation space, with its Boxes filled from the flat [size] `numbers`."""
    sample = space.sample()
    parts = {keys: part_of(sample, keys) for keys, _ in leaves_of(space)}
    for keys, leaf, columns in policy.spaces.observations.leaves:  # Images are not among these.
        if isinstance(leaf, Box):
            parts[keys] = numbers[columns].reshape(leaf.shape).astype(np.float32)
    return assembled(space, iter(parts.values()))
