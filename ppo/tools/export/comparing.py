"""Compare an exported model's actions with the policy's.

A turn is one choice of an action, with the actor's `outputs` for it. A part is one space within the action's Dicts and
Tuples.
"""

from typing import Any

import numpy as np

from ppo.base import Array, RunError
from ppo.policy import Policy
from ppo.policy.contract import Rescaling
from ppo.spaces import part_of
from ppo.tools.export.episodes import Episodes

TOLERANCE = 1e-4
"""How far a continuous action may be off, as a share of half its range.

Float32 sums in another order differ by about a hundredth of this.
"""


def expected_actions(policy: Policy, episodes: Episodes, rescaling: Rescaling | None) -> list[Any]:
    """What a model must give at each turn of the episodes: the policy's likeliest action, after any `rescaling`."""
    actions = []
    for episode in episodes:
        for turn in episode:
            action = policy.choose(turn.outputs, None)  # With no random generator, it adds no noise.
            actions.append(rescaling.of(action) if rescaling else action)
    return actions


def check_actions(policy: Policy, expected: list[Any], actual: list[Array]) -> float:
    """The largest difference between a model's actions and the expected ones. Raises `RunError` if it is too large.

    `expected` has an action for each turn. `actual` has a [turns, ...] array for each part of the action space.
    """
    largest = 0.0
    for part, given in zip(policy.spaces.actions.parts, actual, strict=True):
        wanted = np.array([part_of(action, part.keys) for action in expected])
        if given.shape != wanted.shape:
            raise RunError(f"the exported model's actions have shape {given.shape}, not {wanted.shape}.")
        differences = np.abs(given - wanted.astype(float)).reshape(len(wanted), -1)
        is_continuous = wanted.dtype.kind == "f"
        allowed = TOLERANCE * part.radius if is_continuous else 0
        if not (differences <= allowed).all():  # Put this way round, it fails on a NaN too.
            raise RunError(
                f"the exported model differs from the policy by up to {differences.max():.3g}, and was not kept."
            )
        largest = max(largest, float(differences.max()))
    return largest
