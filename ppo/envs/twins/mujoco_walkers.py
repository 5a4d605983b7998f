"""What sets each of Gymnasium's `-v5` walkers apart. Its weights and ranges come from its own arguments."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal


@dataclass(frozen=True)
class Walker:
    plane: int
    """How many numbers at the start of `qpos` say where on the floor it is. The height comes next."""
    place: Literal["qpos", "main body", "mass centre"] = "qpos"
    """Whose motion is paid for."""
    has_normal_start: bool = False
    """Its first speeds are normal, not uniform."""
    speed_limit: float | None = None
    """Of observed speeds."""
    fields: tuple[str, ...] = ()
    """Of `MjData`, observed after positions and speeds."""
    includes_ends: bool = False
    """A height right at the end of the healthy range is healthy."""
    reports_height: bool = False


WALKERS = {
    "hopper_v5:HopperEnv": Walker(1, speed_limit=10, reports_height=True),
    "walker2d_v5:Walker2dEnv": Walker(1, speed_limit=10, reports_height=True),
    "half_cheetah_v5:HalfCheetahEnv": Walker(1, has_normal_start=True),
    "swimmer_v5:SwimmerEnv": Walker(2),
    "ant_v5:AntEnv": Walker(2, "main body", has_normal_start=True, fields=("cfrc_ext",), includes_ends=True),
    "humanoid_v5:HumanoidEnv": Walker(2, "mass centre", fields=("cinert", "cvel", "qfrc_actuator", "cfrc_ext")),
}

SUPPORTED = {
    *("frame_skip", "reset_noise_scale", "exclude_current_positions_from_observation", "terminate_when_unhealthy"),
    *("forward_reward_weight", "ctrl_cost_weight", "contact_cost_weight", "healthy_reward"),
    *("healthy_z_range", "healthy_angle_range", "healthy_state_range", "contact_force_range", "contact_cost_range"),
    *(f"include_{field}_in_observation" for walker in WALKERS.values() for field in walker.fields),
}


def walker_for(entry_point: str, kwargs: Mapping[str, Any]) -> Walker | None:
    """None for another task, or for arguments that the twin does not follow."""
    package, _, name = entry_point.rpartition(".")
    are_flags = all(isinstance(value, bool) for key, value in kwargs.items() if key.startswith("include_"))
    return WALKERS.get(name) if package == "gymnasium.envs.mujoco" and set(kwargs) <= SUPPORTED and are_flags else None
