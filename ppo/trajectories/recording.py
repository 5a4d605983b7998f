"""Play episodes and keep every step, in this process or in several."""

import copy
import itertools
import multiprocessing
import pickle
import random
from collections import deque
from collections.abc import Generator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing
from dataclasses import dataclass
from multiprocessing.util import Finalize
from pathlib import Path
from typing import Any

import cloudpickle
import gymnasium
import numpy as np

from ppo.arrays import Array
from ppo.envs.nesting import part_of
from ppo.envs.source import Env, EnvSource
from ppo.envs.spaces import Spaces
from ppo.errors import RunError
from ppo.evaluation import play
from ppo.interrupts import follow_parent
from ppo.reporting.window import pacer
from ppo.trajectories.behaviour import Behaviour, Player
from ppo.trajectories.schema import part_names


@dataclass(frozen=True)
class Job:
    source: EnvSource
    spaces: Spaces
    behaviour: Behaviour
    assets: tuple[Path, ...] = ()
    in_window: bool = False


class _Tape(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Keeps copies of the current episode's steps, since environments may reuse their arrays."""

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed)
        self.observations, self.is_terminated = [_copied(observation)], False
        self.actions: list[Any] = []
        self.rewards: list[float] = []
        return observation, info

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        self.actions.append(_copied(action))
        observation, reward, self.is_terminated, *_ = result = self.env.step(action)
        self.observations.append(_copied(observation))
        self.rewards.append(np.asarray(reward).item())
        return result


def _copied(value: Any) -> Any:
    return value.copy() if type(value) is np.ndarray else copy.deepcopy(value)  # The first is several times faster.


class Recording:
    def __init__(self, job: Job) -> None:
        self._spaces, self._player = job.spaces, Player(job.behaviour, job.spaces)
        env: Env = job.source.make("human" if job.in_window else None)
        self._tape = _Tape(env)
        self._on_frame = pacer(env) if job.in_window else lambda: None

    def episode(self, seed: int) -> dict[str, Array]:
        """Every field but `episode_id`."""
        tape = self._tape
        random.seed(seed)
        np.random.seed(seed % 2**32)  # noqa: NPY002
        self._player.start(seed)
        score = play(tape, self._spaces, self._player.act, seed, self._on_frame).score
        rows = np.arange(len(tape.observations))
        is_terminal = (rows == rows[-1]) & bool(tape.is_terminated)
        # The last row holds only the final observation.
        steps = {
            "reward": np.append(tape.rewards, 0),
            "discount": np.append(~is_terminal[1:], 0),
            "log_prob": np.append(self._player.log_probs(tape.actions), 0),
            "is_first": rows == 0,
            "is_last": rows == rows[-1],
            "is_terminal": is_terminal,
        }
        if self._spaces.has_masks:
            steps["action_mask"] = _with_last_row(self._player.masks())
        episode = {"seed": np.array(seed), "score": np.array(score)} | {f"steps/{k}": v for k, v in steps.items()}
        for name, (keys, leaf) in part_names(self._spaces.observations.space, "observation").items():
            episode[name] = np.array([part_of(one, keys) for one in tape.observations], leaf.dtype)
        for name, (keys, leaf) in part_names(self._spaces.actions.space, "action").items():
            episode[name] = _with_last_row(np.array([part_of(one, keys) for one in tape.actions], leaf.dtype))
        return episode

    def close(self) -> None:
        self._tape.close()


def _with_last_row(rows: Array) -> Array:
    return np.concatenate([rows, np.zeros_like(rows[:1])])


def episodes_from(job: Job, first_seed: int, workers: int) -> Generator[dict[str, Array], None, None]:
    """Without end, in the order of their seeds, so the result does not depend on `workers`."""
    seeds = itertools.count(first_seed)
    if not workers:
        with closing(Recording(job)) as recording:
            yield from map(recording.episode, seeds)
    context = multiprocessing.get_context("spawn")
    processes = ProcessPoolExecutor(workers, context, _start_worker, (job.assets, cloudpickle.dumps(job)))
    try:
        ahead = deque(processes.submit(_episode, next(seeds)) for _ in range(2 * workers))
        while True:
            yield ahead.popleft().result()
            ahead.append(processes.submit(_episode, next(seeds)))
    except BrokenProcessPool:
        raise RunError("a worker died. The finished episodes are kept; run the command again to add more.") from None
    finally:
        processes.shutdown(cancel_futures=True)


_recording: Recording


def _start_worker(assets: tuple[Path, ...], packed: bytes) -> None:
    global _recording
    follow_parent()
    if assets:
        from ppo.envs.bullet.assets import add_search_folders

        add_search_folders(assets)
    _recording = Recording(pickle.loads(packed))
    Finalize(None, _recording.close, exitpriority=0)


def _episode(seed: int) -> dict[str, Array]:
    return _recording.episode(seed)
