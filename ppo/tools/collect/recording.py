"""Play episodes and keep every step, in this process or in several.

A turn is one choice of an action, with the observation and the action mask (`flags`) that it was chosen at. An outcome
is what the environment's step then returned.
"""

import copy
import itertools
import pickle
from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ppo.base import Array, RunError
from ppo.base.processes import CrashError, Process, pack, side_by_side
from ppo.envs import EnvSource, add_asset_folders, open_batch, seed_globals
from ppo.playing import Controller, Onlookers, Outcome, Player, Turn, pacer, play
from ppo.playing.likelihood import log_probs
from ppo.policy import Policy
from ppo.spaces import Spaces, part_of
from ppo.trajectories.schema import part_names

EPISODES_AHEAD_PER_WORKER = 2
"""How many episodes a worker may play beyond the one that is being written."""

RecordedEpisode = dict[str, Array]
"""One episode's fields, by the names that a shard gives them.

For T steps, those under `steps/` have T + 1 rows. The last row holds the final observation, and zeros for the rest.
"""


@dataclass(frozen=True)
class Job:
    """What is played, and by whom. It is sent to each worker."""

    source: EnvSource
    """The recipe for the environment."""
    spaces: Spaces
    policy: Any
    """A run's `Policy`, the user's own class, or None for random actions."""
    policy_kwargs: dict[str, Any]
    """The arguments of the user's class."""
    stochastic: bool
    """Whether a run's actions are sampled. Otherwise it takes the likeliest."""
    epsilon: float
    """The chance of a random action at each step."""
    in_window: bool = False

    def player(self) -> Player:
        """A new player with the job's policy. The user's class is made here."""
        if self.policy is None or isinstance(self.policy, Policy):
            return Player(self.spaces, self.policy, self.stochastic, self.epsilon)
        controller = Controller(self.policy, self.policy_kwargs, self.spaces)
        return Player(self.spaces, controller, self.stochastic, self.epsilon)


def episodes_from(job: Job, first_seed: int, workers: int) -> Generator[RecordedEpisode, None, None]:
    """Episodes without end, in the order of their seeds, so that they do not depend on the number of `workers`."""
    seeds = itertools.count(first_seed)
    if workers == 0:
        with closing(Recorder(job)) as recorder:
            for seed in seeds:
                yield recorder(seed)
        return

    make_recorder = partial(_recorder_in_worker, job.source.assets, pack(job))
    ahead = EPISODES_AHEAD_PER_WORKER * workers
    futures = side_by_side(lambda _seed: Process(make_recorder), seeds, at_once=workers, ahead=ahead)
    with closing(futures):
        try:
            for future in futures:
                yield future.result()
        except CrashError as error:
            raise RunError(f"a worker died. Finished episodes are kept; run again to add more.\n{error}") from None


class Recorder:
    """Holds one copy of a job's environment, and plays an episode in it whenever it is called."""

    def __init__(self, job: Job) -> None:
        self._spaces = job.spaces
        self._player = job.player()
        self._batch = open_batch(job.source, job.spaces, "human" if job.in_window else None)
        # In a window, the pacer slows the steps down to real time.
        self._on_frame = pacer(self._batch.steps_per_second) if job.in_window else None

    def __call__(self, seed: int) -> RecordedEpisode:
        """Play the episode with this seed. Returns every field but `episode_id`."""
        turns: list[Turn] = []
        outcomes: list[Outcome] = []

        def keep(turn: Turn) -> None:
            turns.append(turn._replace(observation=_copied(turn.observation), action=_copied(turn.action)))

        seed_globals(seed)
        onlookers = Onlookers(on_frame=self._on_frame, on_turn=keep, on_outcome=outcomes.append)
        played = play(self._batch, self._player, seed, onlookers)[0]
        last = outcomes[-1]

        episode = {"seed": np.array(seed), "score": np.array(played.score)}
        episode |= _ending_fields(steps=len(turns), is_terminated=last.terminated)
        episode["steps/reward"] = np.append([outcome.reward for outcome in outcomes], 0)
        episode["steps/log_prob"] = np.append(log_probs(self._player, turns), 0)
        episode |= self._space_fields(turns, final_observation=last.observation)
        return episode

    def close(self) -> None:
        self._batch.close()

    def _space_fields(self, turns: list[Turn], final_observation: Any) -> dict[str, Array]:
        """An episode's field for each part of the observation and of the action, and for any action mask."""
        fields = {}
        observations = [turn.observation for turn in turns] + [final_observation]
        for name, (keys, leaf) in part_names(self._spaces.observations.space, "observation").items():
            fields[name] = np.array([part_of(observation, keys) for observation in observations], leaf.dtype)
        for name, (keys, leaf) in part_names(self._spaces.actions.space, "action").items():
            actions = np.array([part_of(turn.action, keys) for turn in turns], leaf.dtype)
            fields[name] = _with_row_of_zeros(actions)
        if self._spaces.has_masks:
            masks = np.array([turn.flags for turn in turns])
            fields["steps/action_mask"] = _with_row_of_zeros(masks)
        return fields


def _ending_fields(steps: int, is_terminated: bool) -> dict[str, Array]:
    """The [steps + 1] fields that mark an episode's start and end, and whether it was terminated or cut short."""
    rows = np.arange(steps + 1)
    is_last = rows == steps
    is_terminal = is_last & is_terminated
    leads_on = ~is_terminal[1:]  # A step's discount is 0 if it leads to a terminal state.
    return {
        "steps/is_first": rows == 0,
        "steps/is_last": is_last,
        "steps/is_terminal": is_terminal,
        "steps/discount": np.append(leads_on, 0),
    }


def _with_row_of_zeros(rows: Array) -> Array:
    """[T, ...] rows as [T + 1, ...], with zeros at the end."""
    return np.concatenate([rows, np.zeros_like(rows[:1])])


def _copied(value: Any) -> Any:
    """A copy of an observation or an action, since environments may reuse their arrays."""
    if type(value) is np.ndarray:
        return value.copy()  # This is several times faster.
    return copy.deepcopy(value)


def _recorder_in_worker(assets: tuple[Path, ...], packed_job: bytes) -> Recorder:
    """A worker's recorder. PyBullet is told of the `assets` first, since unpacking may import the user's code."""
    add_asset_folders(assets)
    return Recorder(pickle.loads(packed_job))
