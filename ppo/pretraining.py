"""Fit the actor to recorded actions and the critic to their returns, before PPO starts: `PRETRAIN_FROM`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ppo.acting.states import StateLayout
from ppo.advantages import vtrace
from ppo.arrays import State
from ppo.config import Config
from ppo.config.keys import Rates
from ppo.envs.spaces import Spaces, numbers_of
from ppo.learner import Learner
from ppo.memory import Memory
from ppo.seeds import Stream, generator
from ppo.trajectories.catalogue import Catalogue
from ppo.trajectories.schema import members_in
from ppo.trajectories.shards import read_episodes

MAX_STEPS = 1_000_000
MAX_BYTES = 2**29
"""Episodes past either limit are left out."""
LEARNING_RATE, MINIBATCH_SIZE = 3e-3, 256


def pretrain(config: Config, spaces: Spaces, eager: bool, bodies: Mapping[str, Any]) -> State:
    """The part of a learner's state that PPO starts from. Its optimisers and its noise are its own."""
    assert config.pretrain_from and config.seed is not None
    memory = _read(Catalogue.read(Path(config.pretrain_from)), spaces, StateLayout.of(config, spaces))
    # With every advantage 1, the policy gradient loss is the actions' negative log-likelihood.
    fitting = {"loss": "impala", "num_train_epochs": 1, "minibatch_size": MINIBATCH_SIZE}
    fitting |= {"log_std": None if config.log_std is None else [0, 0], "episode_steps": len(memory), "num_envs": 1}
    learner = Learner(config.changed(fitting), spaces, eager, bodies)

    # The statistics all but freeze, or the first noisy rollouts would shift the fitted networks' inputs.
    # A feature that the recordings never vary keeps its own scale, since exploring may vary it.
    states = memory.samples(numbers_of(memory.states)).astype(float)
    variance = np.where(states.var(axis=0) > 1e-8, states.var(axis=0), 1.0)
    learner.set_state(
        {"variables": {}, "observations": {"count": 10**9, "mean": states.mean(axis=0), "variance": variance}}
    )
    learner.apply_statistics()
    learner.before_update(memory, gamma := config.at(config.gamma, 0))

    shuffler = generator(config.seed, Stream.PRETRAINING)
    for epoch in range(config.pretrain_epochs):
        memory.estimate_values(learner.values)  # For the episodes that a time limit cut.
        steps = (memory.rewards, memory.values, memory.next_values, memory.terminated, memory.dones)
        returns = memory.samples(vtrace(*steps, gamma, 1.0)[1])
        rate = LEARNING_RATE * (1 - epoch / config.pretrain_epochs)
        samples = learner.samples(memory, np.ones(len(memory)), returns)
        learner.epochs(samples, [shuffler.permutation(len(memory))], Rates(rate, rate, 0.0, 0.0))
    learner.after_update(memory, 0)

    state = learner.get_state()
    del state["variables"]["actor/log_std"]
    del state["returns"]["sums"]
    return {name: state[name] for name in ("variables", "observations", "returns")}


def _read(catalogue: Catalogue, spaces: Spaces, layout: StateLayout) -> Memory:
    """The episodes end to end, as one environment's rollout."""
    room = min(MAX_STEPS, MAX_BYTES // layout.dtype.itemsize, catalogue.total("steps"))
    episodes = []
    for episode in read_episodes(catalogue):
        episodes.append(episode)
        if (room := room - len(episode["steps/reward"]) + 1) <= 0:
            break
    length = sum(len(episode["steps/reward"]) - 1 for episode in episodes)
    memory, end = Memory(length, 1, layout.dtype, spaces.actions.width), 0
    for episode in episodes:
        masks = episode.get("steps/action_mask", ())[:-1] if spaces.has_masks else ()
        states = spaces.frames(members_in(episode, spaces.observations.space, "observation"), masks)
        if layout.frames > 1:
            frames, states = states[:, None], np.zeros(len(states) + 1, layout.dtype)
            for t, frame in enumerate(frames):
                states[t + 1 : t + 2] = layout.following(states[t : t + 1], frame, {})
            states = states[1:]
        start, end = end, end + len(states) - 1
        memory.states[start:end, 0] = states[:-1]
        memory.actions[start:end, 0] = spaces.actions.from_env(members_in(episode, spaces.actions.space, "action")[:-1])
        memory.rewards[start:end, 0] = episode["steps/reward"][:-1]
        memory.dones[end - 1], memory.terminated[end - 1] = True, episode["steps/is_terminal"][-1]
        if not episode["steps/is_terminal"][-1]:
            memory.cut_states[end - 1, 0] = states[-1, ...]
    return memory
