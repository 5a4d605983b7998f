"""Fit the actor to recorded actions and the critic to their returns, before PPO starts: `PRETRAIN_FROM`.

The recordings are a collection of episodes from `ppo collect`. A frame is one observation as arrays, and a state is the
stack of the latest frames that the networks read. A snapshot is an object's contents as nested dicts of arrays, as a
checkpoint stores them.
"""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from ppo.advantages import rewards_beyond, vtrace
from ppo.base import Array, Snapshot, Stream, generator
from ppo.config import Config, Rates
from ppo.learning.building import GivenBody
from ppo.learning.learner import Learner
from ppo.learning.normalisers import LEAST_VARIANCE, ObservationScale
from ppo.losses import policy_gradient
from ppo.memory import Rollout
from ppo.policy import StateLayout
from ppo.run.planning import Plan
from ppo.spaces import Spaces, numbers_of
from ppo.trajectories.catalogue import Catalogue
from ppo.trajectories.schema import members_in
from ppo.trajectories.shards import read_episodes

MAX_STEPS = 1_000_000
"""No further episode is read once there are this many steps."""
MAX_BYTES = 2**29
"""No further episode is read once the states take this much memory."""
LEARNING_RATE = 3e-3
"""The learning rate of both networks in the first epoch. It falls in a line towards 0."""
MINIBATCH_SIZE = 256
"""The samples in each gradient step of the fitting, whatever PPO's own `MINIBATCH_SIZE`."""
FROZEN_COUNT = 10**9
"""How many steps the recordings' statistics count as. With fewer, PPO's first noisy rollouts would move them, and so
shift the inputs of the fitted networks."""

RecordedEpisode = Mapping[str, Array]
"""One episode of a collection, by field. Each field has a row for each step, and one more for the final observation."""


def pretrain(plan: Plan, eager: bool, bodies: Mapping[str, GivenBody]) -> Snapshot:
    """Fit new networks to the recordings. Returns the part of a learner's snapshot that PPO starts from.

    That is the weights and the statistics. The optimisers and the actor's noise are left out.

    `eager` runs without XLA. `bodies` are the user's own networks from Python, under "actor" and "critic".
    """
    config = plan.config
    layout = plan.states
    assert config.pretrain_from
    rollout = _read_rollout(Catalogue.read(Path(config.pretrain_from)), plan.spaces, layout)

    learner = Learner(_config_for_fitting(config, steps=len(rollout)), plan.spaces, layout, eager, bodies)
    learner.restore({"variables": {}} | _frozen_statistics(rollout, layout))
    learner.apply_statistics()
    _fit(learner, rollout, config)

    snapshot = learner.snapshot()
    del snapshot["variables"]["actor/log_std"]
    del snapshot["returns"]["sums"]  # They belong to the fitting's one environment.
    return {name: snapshot[name] for name in ("variables", "observations", "activity", "returns")}


def _config_for_fitting(config: Config, steps: int) -> Config:
    """The run's params, for a learner whose one rollout is all the recorded `steps`."""
    fixed_log_std = [0, 0]  # A schedule is not trained. With a deviation of 1, the actor's loss is the squared error.
    changes = {
        "adapt": False,
        "num_envs": 1,
        "episode_steps": steps,
        "num_train_epochs": 1,
        "minibatch_size": MINIBATCH_SIZE,
        "reuse_rollouts": 0,
        "log_std": None if config.log_std is None else fixed_log_std,
    }
    return config.changed(changes)


def _frozen_statistics(rollout: Rollout, layout: StateLayout) -> Snapshot:
    """The statistics of the recorded observations, as entries of a learner's snapshot."""
    stacked_frames = rollout.samples(numbers_of(rollout.states))
    frames = layout.newest(stacked_frames).astype(float)
    mean = np.tile(frames.mean(axis=0), layout.frames)
    variance = np.tile(frames.var(axis=0), layout.frames)
    activity = np.tile((frames != 0).mean(axis=0), layout.frames)  # The share of steps that are not 0.
    # A number that the recordings never vary keeps its own scale, since exploring may vary it.
    varies = variance > LEAST_VARIANCE
    return ObservationScale.known(
        count=FROZEN_COUNT,
        mean=mean,
        variance=np.where(varies, variance, 1.0),
        activity=np.where(varies, activity, 1.0),
    )


def _fit(learner: Learner, rollout: Rollout, config: Config) -> None:
    """Train the learner's actor on the rollout's actions, and its critic on the returns, for `PRETRAIN_EPOCHS`."""
    assert config.seed is not None
    shuffler = generator(config.seed, Stream.PRETRAINING)
    gamma = config.at(config.gamma, 0)
    # With every advantage 1, the policy gradient loss is the actions' negative log-likelihood.
    advantages = np.ones(len(rollout))

    learner.before_update(rollout, gamma)
    for epoch in range(config.pretrain_epochs):
        returns = _discounted_returns(learner, rollout, gamma)
        samples = learner.optimiser.samples(rollout, advantages, returns, relevance=np.ones(len(rollout)))
        minibatches = learner.shapes.cut_into_minibatches(shuffler.permutation(len(rollout)))
        learning_rate = LEARNING_RATE * (1 - epoch / config.pretrain_epochs)
        rates = Rates(actor_lr=learning_rate, critic_lr=learning_rate, clip=0.0, entropy_loss_coef=0.0)
        learner.optimiser.take_steps(policy_gradient, samples, minibatches, rates)
    learner.after_update(rollout, steps=0)


def _discounted_returns(learner: Learner, rollout: Rollout, gamma: float) -> Array:
    """Each step's return, [N], less the critic's offset. The critic values only what a time limit cut off.

    The offset is a constant part of every value, which the critic does not learn.
    """
    rollout.estimate_values(learner.values)
    estimates = vtrace(
        rewards=rewards_beyond(learner.critic.offset, rollout.rewards, rollout.terminated, gamma),
        values=rollout.values,
        next_values=rollout.next_values,
        terminated=rollout.terminated,
        dones=rollout.dones,
        gamma=gamma,
        lambda_=1.0,
    )
    return rollout.samples(estimates.returns)


def _read_rollout(catalogue: Catalogue, spaces: Spaces, layout: StateLayout) -> Rollout:
    """A collection's episodes end to end, as one environment's rollout."""
    most_steps = min(MAX_STEPS, MAX_BYTES // layout.dtype.itemsize, catalogue.total("steps"))
    episodes = []
    steps = 0
    for episode in read_episodes(catalogue):
        episodes.append(episode)
        steps += _length_of(episode)
        if steps >= most_steps:
            break

    rollout = Rollout(steps, num_envs=1, state=layout.dtype, action_width=spaces.actions.width)
    start = 0
    for episode in episodes:
        _write_episode(episode, rollout, start, spaces, layout)
        start += _length_of(episode)
    return rollout


def _length_of(episode: RecordedEpisode) -> int:
    """The number of actions that were taken in the episode."""
    return len(episode["steps/reward"]) - 1


def _write_episode(episode: RecordedEpisode, rollout: Rollout, start: int, spaces: Spaces, layout: StateLayout) -> None:
    """Put the episode into the rollout's only column, from row `start` on."""
    end = start + _length_of(episode)
    states = _states_of(episode, spaces, layout)
    actions = members_in(episode, spaces.actions.space, "action")[:-1]
    is_terminal = episode["steps/is_terminal"][-1]

    rollout.states[start:end, 0] = states[:-1]
    rollout.actions[start:end, 0] = spaces.actions.from_env(actions)
    rollout.rewards[start:end, 0] = episode["steps/reward"][:-1]
    rollout.dones[end - 1] = True
    rollout.terminated[end - 1] = is_terminal
    if not is_terminal:
        rollout.cuts.append((end - 1, np.array([0]), states[-1:]))


def _states_of(episode: RecordedEpisode, spaces: Spaces, layout: StateLayout) -> Array:
    """The state at each of the episode's observations, the final one included."""
    observations = members_in(episode, spaces.observations.space, "observation")
    # The final observation has no action to mask.
    masks = episode.get("steps/action_mask", ())[:-1] if spaces.has_masks else ()
    frames = spaces.frames(observations, masks)
    # Without stacking, a frame is a whole state, since recurrent networks are not pretrained.
    if layout.frames == 1:
        return frames

    states = np.zeros(len(frames), layout.dtype)
    state = np.zeros(1, layout.dtype)  # Zeros stand for the frames before the episode.
    for t in range(len(frames)):
        state = layout.following(state, frames[t : t + 1], {})
        states[t : t + 1] = state
    return states
