"""Make one copy of an environment, to learn what it is and to find bad input before anything is written.

A source is the recipe for a task's environments, and a copy is one environment made from it. A source is stock if it is
made of Gymnasium's, PyBullet's and ppo's code alone, lent if it is the caller's own object, and isolated if each copy
needs a process. A copy's layers are its wrappers, outermost first, and then the environment itself. Hooks are a task's
optional `ppo_*` methods. A contract is what a policy depends on beside its spaces, such as the wrappers and the order
of a robot's joints. It is stored with the policy.
"""

import json
import sys
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np
from gymnasium import Space
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import SyncVectorEnv

from ppo.base import Array, InputError
from ppo.base.files_read import Opened, watching_files
from ppo.base.processes import CrashError, started
from ppo.envs.adapting.adapter import Env
from ppo.envs.adapting.group import Kind, Shape, shape_of
from ppo.envs.adapting.layers import layers_of
from ppo.envs.blaming import RowError, as_bad_input, blame
from ppo.envs.bullet.connecting import Windows
from ppo.envs.checking.normalisers import normaliser_in
from ppo.envs.checking.own_params import can_stand_in, params_of, registered_vector
from ppo.envs.checking.tracing import trial_batch
from ppo.envs.checking.wrapping import made_of, opened_up, wrapping_of
from ppo.envs.finding.hooks import Hooks
from ppo.envs.making.apart import apart, shows_window, without_own_classes
from ppo.envs.making.in_process import make_here
from ppo.envs.source import EnvSource
from ppo.envs.stepping.real_batch import RealBatch
from ppo.policy.contract import Contract
from ppo.spaces import Spaces
from ppo.spaces.frames import FIRST_SCALING

T = TypeVar("T")

_BRIGHTEST_PIXEL = 255
TRACE_ENTRIES = ("observation_names", "action_names", "step_seconds")
"""What an environment's `metadata` may say for the columns of a trace."""


class Offers(NamedTuple):
    """What a task's hooks say."""

    params: dict[str, Any]
    """The params that it brings."""
    kwargs: dict[str, Any]
    """The source's `ENV_KWARGS`, as the run should record them."""
    summary: dict[str, str]
    """What it says of itself, under headings."""
    has_check: bool
    """Whether it has a part of its own in `ppo check`."""
    has_vector: bool
    """Whether its params are meant for a vector that its id registers."""
    vector: EnvSpec | None
    """That id's spec, if its vector is the same task as the source's environment."""


class Facts(NamedTuple):
    """All that making one copy has shown of a task."""

    spaces: Spaces
    shape: Shape
    can_be_kept_apart: bool
    """False for several environments that Gymnasium steps in one process, where ppo cannot give each its own."""
    normaliser: str | None
    """The param that should do the job of a wrapper that keeps running statistics."""
    render_modes: list[str]
    metadata: dict[str, Any]
    """The entries of its `metadata` that are among `TRACE_ENTRIES`."""
    asks_for_window: bool
    """Whether it tried to open a window without being asked to render."""
    uses_mujoco: bool
    offers: Offers
    contract: Contract
    """The contract that a policy would get if it trained on this task now."""
    files_read: list[str]
    """The paths that the copy opened for reading only."""


def probe(source: EnvSource, is_apart: bool = False) -> Facts:
    """Make one copy of the source's environment, and return the facts about it. Raises `InputError` if that fails.

    With `is_apart` it is made in a child process, so that it leaves nothing behind in this one. A probe in a child
    offers no vector: it is either not for training, or for isolated copies, which no vector may replace.
    """
    if is_apart or source.is_isolated:
        return _in_child(partial(_facts, may_use_vector=False), source)
    return _facts(source, may_use_vector=True)


def contract_of(source: EnvSource) -> Contract:
    """The contract that a policy would get if it trained on this task now. A copy is made, but not reset or stepped."""
    if source.is_isolated:
        return _in_child(_contract_of_new_copy, source)
    return _contract_of_new_copy(source)


def action_space_of(source: EnvSource) -> Space[Any]:
    """The action space of a copy that is made for the purpose, and is never reset."""
    with closing(make_here(source)) as env:
        return env.action_space


def _in_child(work: Callable[[EnvSource], T], source: EnvSource) -> T:
    """Return `work(source)`, as run in a new process. If that process dies, it is the environment's fault."""
    with started(apart(work, source)) as child:
        try:
            return child.answer()
        except CrashError as error:
            raise InputError(f'could not make "{source.name}": {error}') from None


def _facts(source: EnvSource, may_use_vector: bool) -> Facts:
    """Probe a copy in this process. With `may_use_vector`, a vector that its id registers may be offered for it."""
    suspect_keys = "ENV_ID, ENV_KWARGS and WRAPPERS" if source.wrappers else "ENV_ID and ENV_KWARGS"
    windows = Windows(is_allowed=False)
    had_window = shows_window()
    with as_bad_input(source.name, suspect_keys, source.kwargs), ExitStack() as stack:
        # A run keeps the user's files that its task reads. A stock task reads only those that the params name.
        opened = Opened() if source.is_stock else stack.enter_context(watching_files())
        env = stack.enter_context(make_here(source, windows=windows))
        shape = shape_of(env)
        layers = stack.enter_context(opened_up(env))
        contract = _contract(source, layers)
        spaces = _spaces_of(source, env)

        # The request may also have come earlier, when the user's module was imported within an outer block.
        asked_for_window = windows.was_asked or any(block.was_asked for block in Windows.active)
        is_sync_vector = shape.rows > 1 and any(isinstance(layer, SyncVectorEnv) for layer in layers_of(env))
        files_read = sorted(opened.read - opened.written)
        return Facts(
            spaces=spaces,
            shape=shape,
            can_be_kept_apart=not is_sync_vector,
            normaliser=normaliser_in(env),
            render_modes=list(env.metadata.get("render_modes", ())),
            metadata=without_own_classes({key: env.metadata[key] for key in TRACE_ENTRIES if key in env.metadata}),
            asks_for_window=asked_for_window or (shows_window() and not had_window),
            uses_mujoco="mujoco" in sys.modules,
            offers=_offers(source, layers, may_use_vector and shape.kind is Kind.SINGLE),
            contract=contract,
            files_read=files_read,
        )


def _offers(source: EnvSource, layers: list[Any], may_use_vector: bool) -> Offers:
    """Call the hooks of a copy's `layers`. With `may_use_vector`, a vector that its id registers may be offered."""
    hooks = Hooks.of(layers)
    completed_kwargs = {}
    if hooks.kwargs and source.kwargs:
        completed_kwargs = hooks.kwargs(dict(source.kwargs), source.folder)
    vector = registered_vector(source, layers)
    params = params_of(source, layers)
    summary = hooks.summary() if hooks.summary else {}
    is_vector_usable = vector is not None and may_use_vector and can_stand_in(vector, source, layers)
    return Offers(
        params=params,
        kwargs={name: completed_kwargs.get(name, value) for name, value in source.kwargs.items()},
        summary=summary,
        has_check=hooks.check is not None,
        has_vector=vector is not None and shape_of(layers[0]).kind is Kind.SINGLE,
        vector=vector if is_vector_usable else None,
    )


def _contract_of_new_copy(source: EnvSource) -> Contract:
    """Make a copy in this process, read its contract, and close it."""
    with as_bad_input(source.name, kwargs=source.kwargs), closing(make_here(source)) as env, opened_up(env) as layers:
        return _contract(source, layers)


def _contract(source: EnvSource, layers: list[Any]) -> Contract:
    """What a policy for the environment with these layers depends on: its wrappers, and its `ppo_controller`.

    That hook describes what the policy controls. Its entry "arguments" holds the `ENV_KWARGS` that make the task the
    same again, and is stored apart from the rest.
    """
    controller_hook = Hooks.of(layers).controller
    controller = None
    arguments = {}
    if controller_hook:
        controller = _as_json(controller_hook())
        arguments = controller.pop("arguments", {})
    return Contract(
        wrapping=wrapping_of(layers),
        controller=controller,
        arguments=arguments,
        made_of=made_of(layers),
        has_old_defaults=_has_old_defaults(source, layers),
    )


def _has_old_defaults(source: EnvSource, layers: list[Any]) -> bool:
    """Whether the source asks for the defaults of ppo 0.1, and they matter. A robot that lacks them is refused."""
    if source.old_defaults is None:
        return False
    given_hook = Hooks.of(layers).given
    if given_hook:
        source.old_defaults.check_spelled_out(given_hook())
    return source.old_defaults.was_needed


def _as_json(controller: Any) -> dict[str, Any]:
    """What `ppo_controller` returned, as it will read once it has been stored as JSON. Arrays become lists."""
    try:
        text = json.dumps(dict(controller), default=lambda array: array.tolist())
        return json.loads(text)
    except (AttributeError, TypeError, ValueError) as error:
        raise InputError(f"ppo_controller() must return a dict that JSON can hold: {error}.") from None


def _spaces_of(source: EnvSource, env: Env) -> Spaces:
    """A copy's spaces, just as a run will read them back from its folder. The copy may be reset and stepped."""
    stated = Spaces(env.observation_space, env.action_space)
    spaces = Spaces.from_snapshot(stated.snapshot())
    # A stock task is as it states. A lent one may be real hardware, so it moves only if masks must be looked for.
    is_taken_at_its_word = source.is_stock or source.is_lent
    if is_taken_at_its_word and not spaces.actions.has_choices:
        return spaces
    return _after_trying(source, env, spaces)


def _after_trying(source: EnvSource, env: Env, spaces: Spaces) -> Spaces:
    """The spaces, with what only a reset shows: whether there are masks, and whether images keep their bounds."""
    changes: dict[str, Any] = {}
    place = "at its first reset"
    try:
        batch = trial_batch(source, env)
        frames = batch.start(range(batch.size))
        if _is_brighter_than_stated(frames, spaces):
            changes["scaling"] = FIRST_SCALING  # Under it, pixels are left as they are, whatever their bound.
        if spaces.actions.has_choices:
            rows = np.flatnonzero(batch.is_playing).tolist()
            if not _shows_mask(batch, rows):  # The old Gym's reset has no `info`, so a mask may come only with a step.
                place = "at step 1"
                first_choices = np.zeros((batch.size, spaces.actions.width))
                batch.step(batch.actions_for(first_choices))
            changes["has_masks"] = _shows_mask(batch, rows)
    except InputError:
        raise
    except Exception as error:
        if isinstance(error, RowError) and isinstance(error.__cause__, InputError):
            raise error.__cause__ from None
        blamed = blame(source.name, place, error, source.kwargs)
        raise InputError(str(blamed).rstrip()) from error
    return Spaces.from_snapshot(spaces.snapshot() | changes)


def _is_brighter_than_stated(frames: Array, spaces: Spaces) -> bool:
    """Whether an image in these unscaled frames exceeds its bound, as a picture of 0 to 255 in a Box(0, 1) does.

    A frame is one observation as arrays. An image's `gain` is the factor that stretches its stated bound towards 255.
    """
    for name, image in spaces.observations.images.items():
        brightest = int(frames[name].max(initial=0))
        if brightest * image.gain > _BRIGHTEST_PIXEL:
            return True
    return False


def _shows_mask(batch: RealBatch, rows: list[int]) -> bool:
    """Whether any of these rows gave an action mask with its last observation."""
    return any(batch.last_seen(row).mask is not None for row in rows)
