"""Make one copy of an environment, to learn what it is and to find bad input before anything is written."""

import sys
from contextlib import closing
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from gymnasium.vector import SyncVectorEnv

from ppo.base import InputError
from ppo.base.processes import CrashError, started
from ppo.envs.adapter import layers_of
from ppo.envs.blaming import as_bad_input, blame
from ppo.envs.bullet.connecting import Windows
from ppo.envs.group import advance, begin, is_team, size_of
from ppo.envs.hooks import answer_of
from ppo.envs.isolation import apart, shows_window
from ppo.envs.source import EnvSource
from ppo.envs.wrappers import normaliser_in
from ppo.spaces import KEY, Spaces


class Facts(NamedTuple):
    spaces: Spaces
    group_size: int
    is_team: bool
    is_sync_vector: bool
    """Several environments that Gymnasium steps in one process."""
    normaliser: str | None
    """The param that should do the job of a wrapper that keeps running statistics."""
    render_modes: list[str]
    asks_for_window: bool
    uses_mujoco: bool
    summary: dict[str, str]
    """What it says of itself, under headings."""

    @property
    def is_vector(self) -> bool:
        return self.group_size > 0 and not self.is_team


def probe(source: EnvSource, is_apart: bool = False) -> Facts:
    """With `is_apart`, in a child process, so that the copy leaves nothing behind in this one."""
    if not (is_apart or source.is_isolated):
        return _facts(source)
    with started(apart(_facts, replace(source, is_isolated=False))) as child:
        try:
            return child.answer()
        except CrashError as error:
            raise InputError(f'could not make "{source.name}": {error}') from None


def _facts(source: EnvSource) -> Facts:
    keys = "ENV_ID, ENV_KWARGS and WRAPPERS" if source.wrappers else "ENV_ID and ENV_KWARGS"
    windows, had_window = Windows(is_allowed=False), shows_window()
    with as_bad_input(source.name, keys, source.kwargs), closing(source.make(None, windows)) as env:
        spaces = Spaces.from_snapshot(Spaces(env.observation_space, env.action_space).snapshot())
        # An object that the caller lent may be real hardware, so it moves only if masks must be looked for.
        if spaces.actions.has_choices or not (source.is_stock or source.lent is not None):
            spaces = _after_trying(source, env, spaces)
        is_sync = size_of(env) > 1 and any(isinstance(layer, SyncVectorEnv) for layer in layers_of(env))
        was_asked = windows.was_asked or any(block.was_asked for block in Windows.active) or shows_window() > had_window
        summary = answer_of(env, "ppo_summary") or {}
        shown = list(env.metadata.get("render_modes", ())), was_asked, "mujoco" in sys.modules
        return Facts(spaces, size_of(env), is_team(env), is_sync, normaliser_in(env), *shown, summary)


def _after_trying(source: EnvSource, env: Any, spaces: Spaces) -> Spaces:
    """The spaces, with what only a reset shows: whether there are masks, and whether images keep their bounds."""
    place, changes = "at its first reset", {}
    try:
        starts = begin(env, 0)
        infos = [info for _, info in starts.values()]
        plain = Spaces.from_snapshot(spaces.snapshot() | {"scaling": 1}).frames([shown for shown, _ in starts.values()])
        for name, image in spaces.observations.images.items():
            if int(plain[name].max(initial=0)) * image.gain > 255:
                changes["scaling"] = 1  # Its bound is wrong, as with Box(0, 1) around a picture of 0 to 255.
        if spaces.actions.has_choices and not any(info.get(KEY) is not None for info in infos):
            # The old Gym's reset has no `info`, so a mask may come only with a step.
            place, action = "at step 1", spaces.actions.to_env(np.zeros((1, spaces.actions.width)))[0]
            infos = [result[4] for result in advance(env, dict.fromkeys(starts, action))[0].values()]
        changes["has_masks"] = spaces.actions.has_choices and any(info.get(KEY) is not None for info in infos)
    except InputError:
        raise
    except Exception as error:
        raise InputError(str(blame(source.name, place, error, source.kwargs)).rstrip()) from error
    return Spaces.from_snapshot(spaces.snapshot() | changes)
