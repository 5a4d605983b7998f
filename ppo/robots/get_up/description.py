"""What `GetUp-v0` tells its user: the feet and the pace that it worked out, and whether the robot can stand."""

from ppo.robots.get_up.task import GetUp
from ppo.robots.motors.description import range_of
from ppo.robots.task.description import HOLDING_REMEDY, Finding, Lines, PoseCheck, hold_still


def describe_rising(get_up: GetUp) -> Lines:
    """The summary's lines on the way that the robot faces, its feet and its pace."""
    settings = get_up.settings
    facing = get_up.robot.facing
    return {
        "Forward": f"{facing.direction} ({facing.origin})",
        "Feet": f"{', '.join(get_up.foot_names)} ({settings.origin_of('feet')})",
        "Pace": f"targets move at up to {range_of(get_up.pace)} rad/s ({settings.origin_of('pace')})",
    }


def check_standing(get_up: GetUp) -> PoseCheck:
    """Whether the one robot of a task, which has just been stood up, stays so. If not, it can never succeed."""
    holding = hold_still(get_up)
    if get_up.is_standing[0]:
        return PoseCheck({"Stands": f"yes, {get_up.base_height[0]:.3g} m high at the hips"}, findings=[])
    fault = f"it has left its pose after {holding.seconds:.1f} seconds, and {holding.weakness}"
    finding = Finding(f"The robot does not stand: {fault}.", HOLDING_REMEDY, is_fault=True)
    return PoseCheck({"Stands": f"NO: {fault}. {HOLDING_REMEDY}"}, findings=[finding])
