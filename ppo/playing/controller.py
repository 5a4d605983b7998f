"""The user's own rule for choosing actions, as `ppo collect --policy file.py:Class` names it."""

from typing import Any

import numpy as np
from gymnasium.spaces import Box

from ppo.base import Array, InputError, RunError, accepts, loaded
from ppo.spaces import MASK_KEY, Spaces, assembled, part_of


class Controller:
    """An object of the user's class, behind the methods of a `Policy` that a `Player` calls."""

    def __init__(self, maker: Any, kwargs: dict[str, Any], spaces: Spaces, is_renewed: bool = False) -> None:
        """The `maker` is called with the `kwargs`, and with either of the two spaces that it asks for by name.

        If `is_renewed`, an object that has no method `reset` is made anew for each episode.
        """
        self._maker = maker
        self._kwargs = kwargs
        self._spaces = spaces
        self._is_renewed = is_renewed
        self._make()

    def reset(self, seed: int) -> None:
        """Begin an episode. The object gets its `seed` if it asks for one."""
        if self._own_reset:
            arguments = {"seed": seed} if accepts(self._own_reset, "seed") else {}
            self._own_reset(**arguments)
        elif self._is_renewed and self._has_acted:
            self._make()

    def another(self) -> "Controller":
        """A new object of the same class, with a memory of its own."""
        return Controller(self._maker, self._kwargs, self._spaces, self._is_renewed)

    def see(self, observation: Any, flags: Array | None) -> Any:
        """The object's action for this observation and mask, as a member of the action space."""
        self._has_acted = True
        action = self._act(observation, **{MASK_KEY: flags}) if self._takes_mask else self._act(observation)
        layout = self._spaces.actions
        try:
            parts = [_member_of(part.space, part_of(action, part.keys)) for part in layout.parts]
        except (TypeError, ValueError, LookupError):
            raise RunError(f"the policy gave the action {action!r}, which is not in {layout.space}.") from None
        return assembled(layout.space, iter(parts))

    def choose(self, action: Any, rng: np.random.Generator | None) -> Any:
        """What `see` returned is the action already."""
        return action

    def _make(self) -> None:
        create = loaded(self._maker)
        offered = {"observation_space": self._spaces.observations.space, "action_space": self._spaces.actions.space}
        asked_for = {name: space for name, space in offered.items() if accepts(create, name, by_name=True)}
        own = create(**asked_for | self._kwargs)
        self._act = getattr(own, "act", own)
        if not callable(self._act):
            raise InputError(f"the policy, a {type(own).__name__}, needs a method act(observation).")
        self._takes_mask = accepts(self._act, MASK_KEY, by_name=True)
        self._own_reset = getattr(own, "reset", None)
        self._has_acted = False


def _member_of(space: Any, action: Any) -> Any:
    """The action in the space's own dtype, and clipped if that is a Box. Raises `ValueError` if it does not fit."""
    is_box = isinstance(space, Box)
    given = np.asarray(action, float).reshape(space.shape)
    if is_box:
        given = given.clip(space.low, space.high)
    if not np.isfinite(given).all():
        raise ValueError
    member = given.astype(space.dtype)[()]  # `[()]` makes a scalar of an array with no dimensions.
    was_whole = is_box or (member == given).all()  # A choice of 1.5 is a mistake, and is not rounded.
    if not (space.contains(member) and was_whole):
        raise ValueError
    return member
