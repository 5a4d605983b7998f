"""Find out whether copies of an environment would disturb each other in one process.

Two child processes play the same seeds and actions. In one the copy is alone. In the other a second copy is made, reset
and stepped in between, and PyBullet's default client is taken away. Any difference means that they share something.

A source is the recipe for a task's environments, and a copy is one made from it. A source is stock if it has only
Gymnasium's, PyBullet's and ppo's code, and lent if it is the caller's own object.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from gymnasium.vector import SyncVectorEnv

from ppo.base import InputError
from ppo.envs.adapting.layers import layers_of
from ppo.envs.checking.sharing_trials import Setup, Trial, run_here, run_in_children
from ppo.envs.checking.tracing import are_alike
from ppo.envs.source import EnvSource

QUICK = Setup(steps=32, seconds=1.0)
"""The trial that comes before training, which must not hold up its start."""
THOROUGH = Setup(steps=2000, seconds=2.0)
"""The trial for `ppo check`, and for a case that the quick one leaves in doubt. Most tasks end an episode in it."""

RunTrials = Callable[[EnvSource, Sequence[Setup]], list[Trial]]
"""`run_in_children` or `run_here`."""


class UncheckedError(Exception):
    """A copy failed even alone, so nothing is known of what copies share. The message says how it failed."""

    def __init__(self, message: str, has_crashed: bool = False) -> None:
        super().__init__(message)
        self.has_crashed = has_crashed
        """Whether the copy's process died or hung."""


def find_sharing(source: EnvSource, is_thorough: bool = False) -> str | None:
    """The reason why each copy needs a process of its own, or None if they can share one.

    Raises `InputError` if they need one and cannot be given it, and `UncheckedError` if even a lone copy fails.

    `is_thorough` asks for the long trial, and for one even of a stock task. If no trial can be run in a child process,
    it is run in this one.
    """
    source = replace(source, is_isolated=False)
    if source.is_lent:
        return _sharing_in_lent_vector(source)
    if source.is_stock and not is_thorough:
        return None
    try:
        return _judge(source, run_in_children, is_thorough)
    except InputError as error:  # It cannot be sent to a child.
        failure = str(error)
    except UncheckedError as error:  # It may need something that only this process has.
        if error.has_crashed:
            raise
        failure = str(error)

    reason = _judge(source, run_here, is_thorough)
    if reason:
        obstacle = failure.partition(". Set NUM_WORKERS")[0]  # That remedy would not help here.
        raise InputError(
            f"copies of {source.name} disturb each other: {reason}. They cannot be given a process each: {obstacle}. "
            "Make the environment in a file that needs no other set-up, and name that in ENV_ID. "
            "Or pass one environment object from Python."
        )
    return None


def _judge(source: EnvSource, run_trials: RunTrials, is_thorough: bool) -> str | None:
    """Compare a lone copy with one that has a neighbour. Returns how copies disturb each other, or None."""
    setup = THOROUGH if is_thorough else QUICK
    alone, paired = run_trials(source, [setup, setup._replace(is_paired=True)])
    if alone.error:
        raise UncheckedError(alone.error, alone.has_crashed)
    if alone.has_window:
        return "it draws into pygame's one display"
    if paired.error:
        if "connected to physics server" in paired.error.lower():
            return "it uses PyBullet's default client"
        return f"beside a second copy it fails ({paired.error})"

    # `changed` names a global or a class attribute that stepping the lone copy changed.
    suspicion = f"they all change `{alone.changed}`" if alone.changed else None
    if not are_alike(alone.seen, paired.seen):
        (alone_again,) = run_trials(source, [setup])
        if are_alike(alone.seen, alone_again.seen):
            return suspicion or "a copy's steps change when another copy runs beside it"
        return suspicion  # It does not repeat even alone, so nothing can show a shared value to be harmless.

    # The neighbour made no difference. A shared value may be a mere counter, or may matter only late in an episode.
    if suspicion and not is_thorough:
        return _judge(source, run_trials, is_thorough=True)
    saw_whole_episodes = alone.episodes > 0 and paired.episodes > 0
    return None if saw_whole_episodes else suspicion


def _sharing_in_lent_vector(source: EnvSource) -> str | None:
    """How the rows of a `SyncVectorEnv` that the caller lent disturb each other. None for any other lent object.

    The vector itself is never touched. It keeps the functions that made its rows, so new rows are tried.
    """
    vectors = (layer for layer in layers_of(source.lent) if isinstance(layer, SyncVectorEnv))
    vector = next(vectors, None)
    if vector is None or vector.num_envs < 2:
        return None
    row_makers = iter(list(vector.env_fns))
    source_of_rows = EnvSource(source.name, maker=partial(_make_next_row, row_makers))
    try:
        return _judge(source_of_rows, run_in_children, is_thorough=False)
    except (InputError, UncheckedError):  # New rows could not be tried, which proves nothing against the vector.
        return None


def _make_next_row(row_makers: Iterator[Callable[[], Any]]) -> Any:
    """Make the environment of a vector's first row at the first call, and that of its second row at the next."""
    make_row = next(row_makers)
    return make_row()
