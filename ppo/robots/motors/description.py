"""The summary's line on the motors."""

from ppo.base import Array
from ppo.robots.motors.servo import Motors


def describe_motors(motors: Motors, action_scale: Array) -> str:
    """Each of the motors' settings, with its value or the range of its values."""
    settings = motors._asdict() | {"action_scale": action_scale}
    return ", ".join(f"{name} {_range_of(values)}" for name, values in settings.items())


def _range_of(values: Array) -> str:
    low = f"{values.min():.3g}"
    high = f"{values.max():.3g}"
    return low if low == high else f"{low} to {high}"
