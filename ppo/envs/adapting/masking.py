"""Wrappers that have to do with action masks: one that shows them, and two for actions that are repeated.

An action that was allowed when it was chosen may be masked by the time that a wrapper takes it again.
"""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box

from ppo.base import InputError
from ppo.envs.adapting.layers import layers_of
from ppo.spaces import MASK_KEY, ActionLayout, MaskLayout, part_of
from ppo.spaces.observations import ObservationError

MaskMethod = Callable[[], Any]
"""An environment's `action_masks`, which returns the mask on its next action."""

_USUAL_RENDER_FPS = 30
"""The frame rate of an environment that states none."""


def mask_method_of(env: Any) -> MaskMethod | None:
    """The `action_masks` method of the outermost layer that has one."""
    for layer in layers_of(env):
        method = getattr(layer, "action_masks", None)
        if callable(method):
            return method
    return None


class ActionRepeat(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Holds each action for several steps, and sums their rewards. It lets go as soon as the action is masked."""

    def __init__(self, env: gymnasium.Env[Any, Any], steps: int = 4) -> None:
        super().__init__(env)
        if type(steps) is not int or steps < 1:
            raise ValueError(f"steps must be a whole number, 1 or more, not {steps!r}")
        self._steps = steps
        inner_fps = env.metadata.get("render_fps") or _USUAL_RENDER_FPS
        self.metadata = env.metadata | {"render_fps": inner_fps / steps}
        inner_method = mask_method_of(env)
        self._mask_methods = [inner_method] if inner_method else []

    def obey(self, mask_method: MaskMethod) -> None:
        """Also follow the `action_masks()` of a wrapper that goes around this one."""
        if mask_method not in self._mask_methods:
            self._mask_methods.append(mask_method)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Repeat the action. Returns the last step's results, with the sum of all the rewards."""
        total_reward = 0.0
        for taken in range(1, self._steps + 1):
            observation, reward, terminated, truncated, info = self.env.step(action)
            total_reward += np.asarray(reward, float).item()
            if terminated or truncated or taken == self._steps or self._is_masked(action, info):
                break
        return observation, total_reward, terminated, truncated, info

    def _is_masked(self, action: Any, info: Mapping[str, Any]) -> bool:
        """Whether any mask forbids the action now, be it from a method or from the last step's `info`."""
        masks = [method() for method in self._mask_methods]
        masks.append(info.get(MASK_KEY))
        return any(mask is not None and not self._allows(mask, action) for mask in masks)

    def _allows(self, mask: Any, action: Any) -> bool:
        """Whether one mask, in any form that an environment may give it in, allows every choice within the action."""
        # A purely continuous action has nothing that a mask could forbid.
        if not self._mask_layout.size:
            return True
        try:
            flags = self._mask_layout.read(mask)
        except ObservationError:  # Whoever reads the mask next says what is wrong with it.
            return False
        # A part is one discrete piece of the action, under its `keys` in a Dict or Tuple. It has one or more choices.
        for part, columns in self._mask_layout.flags.items():
            as_batch = np.array([part_of(action, part.keys)])
            choices = part.from_env(as_batch)[0].astype(int)
            # The part's flags come choice after choice, with one flag for each option. A switch has two options.
            is_switches = part.heads[0].kind == "bernoulli"
            options = np.full(len(choices), 2) if is_switches else np.array([head.size for head in part.heads])
            first_flags = np.cumsum(options) - options
            if not flags[columns][first_flags + choices].all():
                return False
        return True

    @cached_property
    def _mask_layout(self) -> MaskLayout:
        """Where each discrete part of an action has its flags in a flat mask."""
        return MaskLayout(ActionLayout(self.action_space))


class RefusingMasks(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Goes around a wrapper that would take masked actions, and raises `InputError` as soon as a mask shows."""

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        if info.get(MASK_KEY) is not None:
            raise self.refusal()
        return observation, info

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        if info.get(MASK_KEY) is not None:
            raise self.refusal()
        return observation, reward, terminated, truncated, info

    def refusal(self) -> InputError:
        """The error that names the wrapper within this one, and what to use in its place."""
        return InputError(
            f"WRAPPERS: {type(self.env).__name__} would repeat actions that the environment has since masked. "
            "Remove it, or use ActionRepeat, which follows the masks."
        )


class MaskFromMethod(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Puts what an `action_masks()` method says where the rest of ppo looks: in `info`."""

    def __init__(self, env: gymnasium.Env[Any, Any], method: MaskMethod) -> None:
        """Inner wrappers that repeat actions never see this mask in `info`, so they are told of it, or refused."""
        super().__init__(env)
        self._method = method
        for layer in layers_of(env):
            # A Box has no choices to mask.
            if isinstance(layer, RefusingMasks) and not isinstance(env.action_space, Box):
                raise layer.refusal()
            # If a wrapper in between changes the action space, the mask does not speak of the repeated action.
            if isinstance(layer, ActionRepeat) and layer.action_space == env.action_space:
                layer.obey(method)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        return observation, {**info, MASK_KEY: self._method()}

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        """Take one step, and add the next action's mask to `info`, unless the episode is over and none follows."""
        observation, reward, terminated, truncated, info = self.env.step(action)
        if not (terminated or truncated):
            info = {**info, MASK_KEY: self._method()}
        return observation, reward, terminated, truncated, info
