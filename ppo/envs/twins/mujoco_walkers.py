"""What sets each of Gymnasium's `-v5` walkers apart. Its weights and ranges come from its own arguments.

The twin is ppo's batched version of these tasks, which must give the same results.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal


@dataclass(frozen=True, kw_only=True)
class Walker:
    """The facts of one walker that Gymnasium keeps in code, where the twin cannot read them."""

    floor_axes: int
    """Along how many axes of the floor it can move, 1 or 2. `qpos` starts with those, and the height comes next."""
    tracked_point: Literal["qpos", "main body", "mass centre"] = "qpos"
    """The point whose forward speed is rewarded."""
    has_normal_start: bool = False
    """Whether an episode's first speeds are drawn from a normal distribution, and not a uniform one."""
    speed_limit: float | None = None
    """The observed speeds are clipped to this."""
    fields: tuple[str, ...] = ()
    """The fields of `MjData` that it can observe after its positions and speeds."""
    includes_ends: bool = False
    """Whether a height right at the end of the healthy range is healthy."""
    reports_height: bool = False
    """Whether its `info` has `z_distance_from_origin`."""
    has_float64_effort: bool = False
    """Whether its control cost is added up in float64, and not in the actions' own float32."""


WALKERS = {
    "hopper_v5:HopperEnv": Walker(floor_axes=1, speed_limit=10, reports_height=True),
    "walker2d_v5:Walker2dEnv": Walker(floor_axes=1, speed_limit=10, reports_height=True),
    "half_cheetah_v5:HalfCheetahEnv": Walker(floor_axes=1, has_normal_start=True),
    "swimmer_v5:SwimmerEnv": Walker(floor_axes=2),
    "ant_v5:AntEnv": Walker(
        floor_axes=2,
        tracked_point="main body",
        has_normal_start=True,
        fields=("cfrc_ext",),
        includes_ends=True,
    ),
    "humanoid_v5:HumanoidEnv": Walker(
        floor_axes=2,
        tracked_point="mass centre",
        fields=("cinert", "cvel", "qfrc_actuator", "cfrc_ext"),
        has_float64_effort=True,
    ),
}
"""Each walker, under its entry point within `gymnasium.envs.mujoco`."""

_FOLLOWED_ARGUMENTS = {
    "frame_skip",
    "reset_noise_scale",
    "terminate_when_unhealthy",
    "forward_reward_weight",
    "ctrl_cost_weight",
    "contact_cost_weight",
    "contact_cost_range",
    "contact_force_range",
    "healthy_reward",
    "healthy_z_range",
    "healthy_angle_range",
    "healthy_state_range",
    "exclude_current_positions_from_observation",
    "include_cinert_in_observation",
    "include_cvel_in_observation",
    "include_qfrc_actuator_in_observation",
    "include_cfrc_ext_in_observation",
}
"""The walkers' arguments that the twin follows."""


def walker_for(entry_point: str, kwargs: Mapping[str, Any]) -> Walker | None:
    """The walker with this entry point. None for any other task, and for `kwargs` that the twin does not follow."""
    package, _, name = entry_point.rpartition(".")
    if package != "gymnasium.envs.mujoco":
        return None
    for argument, value in kwargs.items():
        if argument not in _FOLLOWED_ARGUMENTS:
            return None
        # Humanoid tests these with `is True` and Ant by their truth, so the twin follows real bools only.
        if argument.startswith("include_") and not isinstance(value, bool):
            return None
    return WALKERS.get(name)
