"""Make one copy of an environment, to learn what it is and to find bad input before anything is written."""

import json
import sys
from contextlib import ExitStack, closing
from typing import Any, NamedTuple

import numpy as np
from gymnasium import Space
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import SyncVectorEnv

from ppo.base import InputError
from ppo.base.files_read import Opened, watching_files
from ppo.base.processes import CrashError, started
from ppo.envs.adapting.adapter import Env, layers_of
from ppo.envs.adapting.group import Kind, Shape, shape_of
from ppo.envs.adapting.wrappers import normaliser_in
from ppo.envs.blaming import RowError, as_bad_input, blame
from ppo.envs.bullet.connecting import Windows
from ppo.envs.checking.own_params import can_stand_in, params_of, registered_vector
from ppo.envs.checking.tracing import trial_batch
from ppo.envs.checking.wrapping import makings_of, opened_up, wrapping_of
from ppo.envs.finding.hooks import Hooks
from ppo.envs.making.apart import apart, shows_window
from ppo.envs.making.in_process import make_here
from ppo.envs.source import EnvSource
from ppo.envs.stepping.real_batch import RealBatch
from ppo.policy.contract import Contract
from ppo.spaces import Spaces


class Offers(NamedTuple):
    """What a task's hooks say."""

    params: dict[str, Any]
    kwargs: dict[str, Any]
    """The source's `ENV_KWARGS`, as the run should record them."""
    summary: dict[str, str]
    """What it says of itself, under headings."""
    has_check: bool
    has_vector: bool
    """Whether its params are meant for a vector that its id registers."""
    vector: EnvSpec | None
    """That id's spec, if its vector is the same task as the source's environment."""


class Facts(NamedTuple):
    spaces: Spaces
    shape: Shape
    can_be_kept_apart: bool
    """False for several environments that Gymnasium steps in one process, where ppo cannot give each its own."""
    normaliser: str | None
    """The param that should do the job of a wrapper that keeps running statistics."""
    render_modes: list[str]
    asks_for_window: bool
    uses_mujoco: bool
    offers: Offers
    contract: Contract
    """That of a policy which trained on it now."""
    files_read: list[str]


def probe(source: EnvSource, is_apart: bool = False) -> Facts:
    """With `is_apart`, in a child process, so that the copy leaves nothing behind in this one."""
    if not (is_apart or source.is_isolated):
        return _facts(source, may_batch=True)
    return _in_child(_facts, source, False)


def contract_of(source: EnvSource) -> Contract:
    """The same as `probe` finds. No environment is reset or stepped for it."""
    return _in_child(_contract_alone, source) if source.is_isolated else _contract_alone(source)


def action_space_of(source: EnvSource) -> Space[Any]:
    """The action space of a copy that is made for the purpose, and is never reset."""
    with closing(make_here(source)) as env:
        return env.action_space


def _in_child(work: Any, source: EnvSource, *arguments: Any) -> Any:
    with started(apart(work, source, *arguments)) as child:
        try:
            return child.answer()
        except CrashError as error:
            raise InputError(f'could not make "{source.name}": {error}') from None


def _facts(source: EnvSource, may_batch: bool) -> Facts:
    keys = "ENV_ID, ENV_KWARGS and WRAPPERS" if source.wrappers else "ENV_ID and ENV_KWARGS"
    windows = Windows(is_allowed=False)
    had_window = shows_window()
    with as_bad_input(source.name, keys, source.kwargs), ExitStack() as stack:
        opened = Opened() if source.is_stock else stack.enter_context(watching_files())
        env = stack.enter_context(make_here(source, windows=windows))
        shape = shape_of(env)
        layers = stack.enter_context(opened_up(env))
        contract = _contract(layers)
        spaces = Spaces.from_snapshot(Spaces(env.observation_space, env.action_space).snapshot())
        # An object that the caller lent may be real hardware, so it moves only if masks must be looked for.
        if spaces.actions.has_choices or not (source.is_stock or source.is_lent):
            spaces = _after_trying(source, env, spaces)
        was_asked = windows.was_asked or any(block.was_asked for block in Windows.active)
        is_sync_vector = shape.rows > 1 and any(isinstance(layer, SyncVectorEnv) for layer in layers_of(env))
        files_read = sorted(opened.read - opened.written)
        return Facts(
            spaces=spaces,
            shape=shape,
            can_be_kept_apart=not is_sync_vector,
            normaliser=normaliser_in(env),
            render_modes=list(env.metadata.get("render_modes", ())),
            asks_for_window=was_asked or shows_window() > had_window,
            uses_mujoco="mujoco" in sys.modules,
            offers=_offers(source, layers, may_batch and shape.kind is Kind.SINGLE),
            contract=contract,
            files_read=files_read,
        )


def _offers(source: EnvSource, layers: list[Any], may_batch: bool) -> Offers:
    hooks = Hooks.of(layers)
    completed = hooks.kwargs(dict(source.kwargs), source.folder) if hooks.kwargs and source.kwargs else {}
    vector = registered_vector(source, layers)
    return Offers(
        params=params_of(source, layers),
        kwargs={name: completed.get(name, value) for name, value in source.kwargs.items()},
        summary=hooks.summary() if hooks.summary else {},
        has_check=hooks.check is not None,
        has_vector=vector is not None and shape_of(layers[0]).kind is Kind.SINGLE,
        vector=vector if vector and may_batch and can_stand_in(vector, source, layers) else None,
    )


def _contract_alone(source: EnvSource) -> Contract:
    with as_bad_input(source.name, kwargs=source.kwargs), closing(make_here(source)) as env, opened_up(env) as layers:
        return _contract(layers)


def _contract(layers: list[Any]) -> Contract:
    describe = Hooks.of(layers).controller
    controller = _as_json(describe()) if describe else None
    arguments = controller.pop("arguments", {}) if controller else {}
    return Contract(wrapping_of(layers), controller, arguments, makings_of(layers))


def _as_json(controller: Any) -> dict[str, Any]:
    try:
        return json.loads(json.dumps(dict(controller), default=lambda array: array.tolist()))
    except (AttributeError, TypeError, ValueError) as error:
        raise InputError(f"ppo_controller() must return a dict that JSON can hold: {error}.") from None


def _after_trying(source: EnvSource, env: Env, spaces: Spaces) -> Spaces:
    """The spaces, with what only a reset shows: whether there are masks, and whether images keep their bounds."""
    changes: dict[str, Any] = {}
    place = "at its first reset"
    try:
        batch = trial_batch(source, env)
        frames = batch.start(range(batch.size))
        for name, image in spaces.observations.images.items():
            if int(frames[name].max(initial=0)) * image.gain > 255:
                changes["scaling"] = 1  # Its bound is wrong, as with Box(0, 1) around a picture of 0 to 255.
        if spaces.actions.has_choices:
            rows = np.flatnonzero(batch.is_playing).tolist()
            if not _shows_mask(batch, rows):  # The old Gym's reset has no `info`, so a mask may come only with a step.
                place = "at step 1"
                batch.step(batch.actions_for(np.zeros((batch.size, spaces.actions.width))))
            changes["has_masks"] = _shows_mask(batch, rows)
    except InputError:
        raise
    except Exception as error:
        if isinstance(error, RowError) and isinstance(error.__cause__, InputError):
            raise error.__cause__ from None
        raise InputError(str(blame(source.name, place, error, source.kwargs)).rstrip()) from error
    return Spaces.from_snapshot(spaces.snapshot() | changes)


def _shows_mask(batch: RealBatch, rows: list[int]) -> bool:
    return any(batch.last_seen(row).mask is not None for row in rows)
