"""Play episodes and keep every step, in this process or in several."""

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


@dataclass(frozen=True)
class Job:
    source: EnvSource
    spaces: Spaces
    policy: Any
    """A `Policy`, the user's own class, or None for random actions."""
    policy_kwargs: dict[str, Any]
    stochastic: bool
    epsilon: float
    in_window: bool = False

    def player(self) -> Player:
        is_own = self.policy is not None and not isinstance(self.policy, Policy)
        policy = Controller(self.policy, self.policy_kwargs, self.spaces) if is_own else self.policy
        return Player(self.spaces, policy, self.stochastic, self.epsilon)


def _copied(value: Any) -> Any:
    """Environments may reuse their arrays."""
    return value.copy() if type(value) is np.ndarray else copy.deepcopy(value)  # The first is several times faster.


class Recording:
    def __init__(self, job: Job) -> None:
        self._spaces = job.spaces
        self._player = job.player()
        self._batch = open_batch(job.source, job.spaces, "human" if job.in_window else None)
        self._on_frame = pacer(self._batch.steps_per_second) if job.in_window else None

    def __call__(self, seed: int) -> dict[str, Array]:
        """Play an episode. Returns every field but `episode_id`."""
        turns, outcomes = list[Turn](), list[Outcome]()

        def keep(turn: Turn) -> None:
            turns.append(turn._replace(observation=_copied(turn.observation), action=_copied(turn.action)))

        seed_globals(seed)
        onlookers = Onlookers(on_frame=self._on_frame, on_turn=keep, on_outcome=outcomes.append)
        score = play(self._batch, self._player, seed, onlookers)[0].score
        observations = [*(turn.observation for turn in turns), outcomes[-1].observation]
        rows = np.arange(len(observations))
        is_terminal = (rows == rows[-1]) & outcomes[-1].terminated
        # The last row holds only the final observation.
        steps = {
            "reward": np.append([outcome.reward for outcome in outcomes], 0),
            "discount": np.append(~is_terminal[1:], 0),
            "log_prob": np.append(log_probs(self._player, turns), 0),
            "is_first": rows == 0,
            "is_last": rows == rows[-1],
            "is_terminal": is_terminal,
        }
        if self._spaces.has_masks:
            steps["action_mask"] = _with_last_row(np.array([turn.flags for turn in turns]))
        episode = {"seed": np.array(seed), "score": np.array(score)} | {f"steps/{k}": v for k, v in steps.items()}
        for name, (keys, leaf) in part_names(self._spaces.observations.space, "observation").items():
            episode[name] = np.array([part_of(one, keys) for one in observations], leaf.dtype)
        for name, (keys, leaf) in part_names(self._spaces.actions.space, "action").items():
            episode[name] = _with_last_row(np.array([part_of(turn.action, keys) for turn in turns], leaf.dtype))
        return episode

    def close(self) -> None:
        self._batch.close()


def _with_last_row(rows: Array) -> Array:
    return np.concatenate([rows, np.zeros_like(rows[:1])])


def episodes_from(job: Job, first_seed: int, workers: int) -> Generator[dict[str, Array], None, None]:
    """Without end, in the order of their seeds, so the result does not depend on `workers`."""
    seeds = itertools.count(first_seed)
    if not workers:
        with closing(Recording(job)) as recording:
            yield from map(recording, seeds)
    make = partial(_in_worker, job.source.assets, pack(job))
    with closing(side_by_side(lambda _: Process(make), seeds, workers, ahead=2 * workers)) as futures:
        try:
            yield from (future.result() for future in futures)
        except CrashError as error:
            raise RunError(f"a worker died. Finished episodes are kept; run again to add more.\n{error}") from None


def _in_worker(assets: tuple[Path, ...], packed: bytes) -> Recording:
    add_asset_folders(assets)  # Before the job is unpacked, which may import the user's code.
    return Recording(pickle.loads(packed))
