"""The settings of a robot's motors, in any task."""

from ppo.robots.settings import BaseSettings, ByJoint


class MotorSettings(BaseSettings):
    """The user's values for the fields of `Motors`, and the scale of an action."""

    stiffness: ByJoint = None
    damping: ByJoint = None
    torque: ByJoint = None
    armature: ByJoint = None
    action_scale: ByJoint = None
    """What an action of 1 does to a motor's target. Each task has its own rule."""
