"""Fit the actor to recorded actions and the critic to their returns, before PPO starts: `PRETRAIN_FROM`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ppo.advantages import rewards_beyond, vtrace
from ppo.base import Snapshot, Stream, generator
from ppo.config import Rates
from ppo.learning.learner import Learner
from ppo.learning.normalisers import ObservationScale
from ppo.losses import policy_gradient
from ppo.memory import Rollout
from ppo.policy import StateLayout
from ppo.run.plan import Plan
from ppo.spaces import Spaces, numbers_of
from ppo.trajectories.catalogue import Catalogue
from ppo.trajectories.schema import members_in
from ppo.trajectories.shards import read_episodes

MAX_STEPS = 1_000_000
MAX_BYTES = 2**29
"""Episodes past either limit are left out."""
LEARNING_RATE, MINIBATCH_SIZE = 3e-3, 256


def pretrain(plan: Plan, eager: bool, bodies: Mapping[str, Any]) -> Snapshot:
    """The part of a learner's snapshot that PPO starts from. The optimisers and the noise are left out."""
    config, spaces, layout = plan.config, plan.spaces, plan.task.states
    assert config.pretrain_from and config.seed is not None
    rollout = _read(Catalogue.read(Path(config.pretrain_from)), spaces, layout)
    fitting: dict[str, Any] = {"num_train_epochs": 1, "minibatch_size": MINIBATCH_SIZE, "reuse_rollouts": 0}
    fitting |= {"log_std": None if config.log_std is None else [0, 0], "episode_steps": len(rollout), "num_envs": 1}
    learner = Learner(config.changed(fitting), spaces, layout, eager, bodies)

    # A huge count freezes the statistics. Otherwise the first noisy rollouts would shift the fitted networks' inputs.
    # A feature that the recordings never vary keeps its own scale, since exploring may vary it.
    frames = layout.newest(rollout.samples(numbers_of(rollout.states))).astype(float)
    mean, variance = np.tile(frames.mean(axis=0), layout.frames), np.tile(frames.var(axis=0), layout.frames)
    varies, activity = variance > 1e-8, np.tile((frames != 0).mean(axis=0), layout.frames)
    statistics = ObservationScale.known(10**9, mean, np.where(varies, variance, 1.0), np.where(varies, activity, 1.0))
    learner.restore({"variables": {}} | statistics)
    learner.apply_statistics()
    gamma = config.at(config.gamma, 0)
    learner.before_update(rollout, gamma)
    rewards = rewards_beyond(learner.critic.offset, rollout.rewards, rollout.terminated, gamma)

    shuffler = generator(config.seed, Stream.PRETRAINING)
    for epoch in range(config.pretrain_epochs):
        rollout.estimate_values(learner.values)  # For the episodes that a time limit cut.
        steps = (rewards, rollout.values, rollout.next_values, rollout.terminated, rollout.dones)
        returns = rollout.samples(vtrace(*steps, gamma, 1.0)[1])
        rate = LEARNING_RATE * (1 - epoch / config.pretrain_epochs)
        samples = learner.samples(rollout, np.ones(len(rollout)), returns)
        minibatches = learner.minibatches(shuffler.permutation(len(rollout)))
        # With every advantage 1, the policy gradient loss is the actions' negative log-likelihood.
        learner.steps(policy_gradient, samples, minibatches, Rates(rate, rate, 0.0, 0.0))
    learner.after_update(rollout, 0)

    snapshot = learner.snapshot()
    del snapshot["variables"]["actor/log_std"]
    del snapshot["returns"]["sums"]
    return {name: snapshot[name] for name in ("variables", *statistics, "returns")}


def _read(catalogue: Catalogue, spaces: Spaces, layout: StateLayout) -> Rollout:
    """The episodes end to end, as one environment's rollout."""
    room = min(MAX_STEPS, MAX_BYTES // layout.dtype.itemsize, catalogue.total("steps"))
    episodes = []
    for episode in read_episodes(catalogue):
        episodes.append(episode)
        if (room := room - len(episode["steps/reward"]) + 1) <= 0:
            break
    length = sum(len(episode["steps/reward"]) - 1 for episode in episodes)
    rollout, end = Rollout(length, 1, layout.dtype, spaces.actions.width), 0
    for episode in episodes:
        masks = episode.get("steps/action_mask", ())[:-1] if spaces.has_masks else ()
        states = spaces.frames(members_in(episode, spaces.observations.space, "observation"), masks)
        if layout.frames > 1:
            frames, states = states[:, None], np.zeros(len(states) + 1, layout.dtype)
            for t, frame in enumerate(frames):
                states[t + 1 : t + 2] = layout.following(states[t : t + 1], frame, {})
            states = states[1:]
        start, end = end, end + len(states) - 1
        rollout.states[start:end, 0] = states[:-1]
        actions = members_in(episode, spaces.actions.space, "action")[:-1]
        rollout.actions[start:end, 0] = spaces.actions.from_env(actions)
        rollout.rewards[start:end, 0] = episode["steps/reward"][:-1]
        rollout.dones[end - 1], rollout.terminated[end - 1] = True, episode["steps/is_terminal"][-1]
        if not episode["steps/is_terminal"][-1]:
            rollout.cuts.append((end - 1, np.array([0]), states[-1:]))
    return rollout
