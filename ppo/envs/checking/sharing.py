"""Find out whether copies of an environment would disturb each other in one process.

Two child processes play the same seeds and actions. In one the copy is alone. In the other a second copy is made, reset
and stepped in between, and PyBullet's default client is taken away. Any difference means that they share something.
"""

import random
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from gymnasium.vector import SyncVectorEnv

from ppo.base import Array, InputError, RunError
from ppo.base.processes import started
from ppo.envs.adapting.adapter import layers_of
from ppo.envs.blaming import RaisedError
from ppo.envs.bullet.connecting import Windows
from ppo.envs.checking.fingerprint import fingerprint
from ppo.envs.checking.tracing import Script, are_alike, trace, trial_batch
from ppo.envs.making.apart import apart, seed_globals, shows_window
from ppo.envs.source import EnvSource

QUICK, THOROUGH = (32, 1.0), (2000, 2.0)
"""The most steps and seconds of a trial."""
PATIENCE_SECONDS = 120.0


class Trial(NamedTuple):
    seen: list[Array]
    episodes: int = 0
    changed: str | None = None
    """A value in the user's modules or classes that stepping changed."""
    has_window: bool = False
    error: str | None = None
    has_crashed: bool = False


class UncheckedError(Exception):
    """A copy failed even alone, so nothing is known. The second argument says whether its process died or hung."""


def find_sharing(source: EnvSource, is_thorough: bool = False) -> str | None:
    """Why copies must be kept apart, if they must. Raises `InputError` if they must, and cannot be."""
    source = replace(source, is_isolated=False)
    if source.lent is not None:
        return _in_lent_vector(source)
    if source.is_stock and not is_thorough:
        return None
    try:
        return _judge(partial(_in_children, source), is_thorough)
    except (InputError, UncheckedError) as error:
        if isinstance(error, UncheckedError) and error.args[1]:
            raise
        obstacle = error.args[0].split(". Set NUM_WORKERS")[0]
    # It cannot be sent to a child, or needs something that only this process has.
    if reason := _judge(partial(_here, source), is_thorough):
        raise InputError(
            f"copies of {source.name} disturb each other: {reason}. They cannot be given a process each: {obstacle}. "
            "Make the environment in a file that needs no other set-up, and name that in ENV_ID. "
            "Or pass one environment object from Python."
        )
    return None


def _judge(run: Callable[..., list[Trial]], is_thorough: bool) -> str | None:
    length = THOROUGH if is_thorough else QUICK
    alone, paired = run(length, False, True)
    if alone.error:
        raise UncheckedError(alone.error, alone.has_crashed)
    if alone.has_window:
        return "it draws into pygame's one display"
    if paired.error:
        is_bullet = "connected to physics server" in paired.error.lower()
        return "it uses PyBullet's default client" if is_bullet else f"beside a second copy it fails ({paired.error})"
    held = alone.changed and f"they all change `{alone.changed}`"
    if not are_alike(alone.seen, paired.seen):
        if are_alike(alone.seen, run(length, False)[0].seen):
            return held or "a copy's steps change when another copy runs beside it"
        return held  # It does not repeat, so nothing can show that value to be harmless.
    if held and not is_thorough:  # It may be a mere counter, or may matter only late in an episode.
        return _judge(run, is_thorough=True)
    return None if min(alone.episodes, paired.episodes) else held


def _in_children(source: EnvSource, length: tuple[int, float], *pairings: bool) -> list[Trial]:
    with ExitStack() as stack:
        works = (apart(_trial, source, length, is_paired, is_paired) for is_paired in pairings)
        children, trials = [stack.enter_context(started(work, label=None)) for work in works], []
        for child in children:
            try:
                trials.append(child.answer(PATIENCE_SECONDS))
            except RunError as error:
                trials.append(Trial([], error=str(error).splitlines()[0], has_crashed=True))
        return trials


def _here(source: EnvSource, length: tuple[int, float], *pairings: bool) -> list[Trial]:
    before = random.getstate(), np.random.get_state()  # noqa: NPY002
    try:
        return [_trial(source, length, is_paired, False)._replace(has_window=False) for is_paired in pairings]
    finally:
        random.setstate(before[0])
        np.random.set_state(before[1])  # noqa: NPY002


def _trial(source: EnvSource, length: tuple[int, float], is_paired: bool, hides_default_client: bool) -> Trial:
    Windows.hides_default_client = hides_default_client
    stack, others, before = ExitStack(), list[Script](), dict[str, Any]()

    def between(index: int) -> None:
        if index == 1:  # By now whatever is loaded once, and then kept, has been loaded.
            before.update({} if is_paired else fingerprint(env, source.maker))
            others.extend([Script(stack.enter_context(trial_batch(source)), 1000, 2)] if is_paired else ())
        for other in others:
            other.reset() if index % 13 == 0 else other.step()

    try:
        seed_globals(0)
        batch = stack.enter_context(trial_batch(source))
        env = batch.envs[0]
        script = Script(batch, seed=0, action_seed=1)
        seen = trace(script, *length, between)
        script.reset()
        after = {} if is_paired else fingerprint(env, source.maker)
        changed = next((name for name, value in before.items() if after.get(name, value) != value), None)
        return Trial(seen, script.episodes, changed, shows_window())
    except Exception as error:
        return Trial([], error=RaisedError.of(error).args[0])
    finally:
        with suppress(Exception):  # One copy may already have closed what both used.
            stack.close()


def _in_lent_vector(source: EnvSource) -> str | None:
    """The object itself is never touched. A `SyncVectorEnv` keeps the functions that made its rows, so try those."""
    vector = next((layer for layer in layers_of(source.lent) if isinstance(layer, SyncVectorEnv)), None)
    if vector is None or vector.num_envs < 2:
        return None
    rows = EnvSource(source.name, partial(_next_made, iter(list(vector.env_fns))))
    with suppress(InputError, UncheckedError):
        return _judge(partial(_in_children, rows), is_thorough=False)
    return None


def _next_made(makers: Any) -> Any:
    return next(makers)()
