"""A robot as its file has it."""

from dataclasses import dataclass, field

import mujoco

from ppo.base import Array

VISUAL_GROUP = 2
"""A group of geoms that MuJoCo draws."""
COLLISION_GROUP = 3
"""A group of geoms that MuJoCo hides, for the collision shapes of a link that has visual ones too."""


@dataclass
class Blueprint:
    """A robot's spec, and what its file says that the spec does not keep."""

    spec: mujoco.MjSpec
    joints: list[str]
    """The joints that turn or slide, in the file's order."""
    speeds: dict[str, float] = field(default_factory=dict)
    """The speed limit of each joint for which the file gives one."""
    torques: dict[str, float] = field(default_factory=dict)
    """The torque limit of each joint for which the file gives one."""
    driven: list[str] = field(default_factory=list)
    """The joints that the file's own actuators move."""
    keyframe: dict[str, Array] | None = None
    """Each joint's `qpos` in the file's first keyframe."""
    mended: dict[str, list[str]] = field(default_factory=dict)
    """What was done to make the file work, and to which links or joints."""

    def note_mended(self, what: str, name: str) -> None:
        """Record, for the summary, that `what` was done to the link or joint of this name."""
        names = self.mended.setdefault(what, [])
        if name not in names:
            names.append(name)


def collides(geom: mujoco.MjsGeom) -> bool:
    """Whether a geom is a collision shape, and not only for show."""
    return bool(geom.contype or geom.conaffinity)
