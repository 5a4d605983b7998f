"""What each kind of task puts into the whole controller in C."""

import math
from typing import NamedTuple

from ppo.policy.layers.c_program import literal
from ppo.tools.hardware import design as limits
from ppo.tools.hardware.c_text import array, filled, prefixed, rows_of
from ppo.tools.hardware.design import Design
from ppo.tools.hardware.tasks import Arm, Guide, Lifting, Reaching, Rising, Scan, Walking

_IMU_FIELDS = """\
    /* In a frame that is fixed to the base: x forwards, y to the left and z up. */
    float turning[3]; /* The gyroscope, in rad/s. */
    float up[3];      /* The unit vector that points away from the earth: (0, 0, 1) when the robot is level. */
"""
_WALKERS_GOAL = """\
 * The goal is the command: m/s forwards and to the left, and rad/s of turning to the left.
 * After a cut-out every stiffness is 0. If your motors take only a target, turn them off."""
_RISERS_GOAL = """\
 * The goal is not read, and may be a null pointer. While the controller eases, the legs wait where they are.
 * After a cut-out every stiffness is 0. If your motors take only a target, turn them off."""
_RISERS_FUNCTIONS = """
/* Whether the robot has been level and in its pose for long enough that a walker's controller may take over. */
int policy_is_standing(const policy_controller *controller);
"""
_ARMS_GOAL = """\
 * The goal is where the hand should go, in the frame of the robot's file.
 * After a cut-out the motors hold their last targets. If no reading was ever sound, every stiffness is 0."""
_LIFTERS_GOAL = _ARMS_GOAL.replace("the hand", "the object")
_SCAN_FIELDS = """\
    float scan[POLICY_SCAN_POINTS]; /* The ground's height at each of policy_scan_points, less the base's. */
"""
_SCAN_DECLARATIONS = """
/* Where the ground is scanned: metres ahead of the base and to its left. They turn with it, but do not tilt. */
extern const float policy_scan_points[POLICY_SCAN_POINTS][2];
"""
_TRACKER_FIELDS = """\
    /* The object as a tracker last saw it, in the frame of the robot's file. */
    float object_place[3]; /* The middle of the box around it. */
    float object_turn[4];  /* A unit quaternion: w, x, y and z. */
"""
_WALKERS_STATE = """\
    float cycle;    /* How far through its stride the clock is, from 0 to 1. */
    float straying; /* The radians by which the robot has turned less to the left than it was told to. */
    float slow_up[2]; /* The x and y of `up`, after a filter. */
"""
_BALANCERS_STATE = """\
    float trim;      /* The pitch that the IMU reads when the robot is not speeding up. */
    float rolling;   /* The m/s at which the wheels' targets roll. */
    float lag;       /* How much less their true speed is. */
    float balancing; /* The m/s^2 by which the guide speeds them up. */
"""
_RISERS_STATE = """\
    long steps_nearly_up; /* For how many steps the robot has been level and near its pose. */
"""
_LIFTERS_STATE = """\
    int grip;                         /* 0 while the fingers are open, 1 as they close, and more as they press. */
    float hand[3], gap[3], twist;     /* The hand, the way from it to the object, and the turn that it needs. */
    float guided[POLICY_ACTION_SIZE]; /* The share of its top speed at which the guide moves each target. */
"""


class TaskPart(NamedTuple):
    """What one kind of task puts into the templates of the source and the header."""

    sources: list[str]
    sensor_fields: str
    goal_comment: str
    state: str = ""
    declarations: str = ""


def task_part(design: Design, prefix: str) -> TaskPart:
    """All that differs from one kind of task to another."""
    waves = filled("waves.c", prefix, {})
    match design.task:
        case Walking() as walking:
            part = _walkers_whole_part(walking, prefix)
        case Rising() as rising:
            sources = [_imu_part(prefix), _risers_part(rising, design, prefix)]
            part = TaskPart(sources, _IMU_FIELDS, _RISERS_GOAL, _RISERS_STATE, _RISERS_FUNCTIONS)
        case Reaching() as reaching:
            own = filled("reach.c", prefix, {"gap_scale": literal(reaching.gap_scale)})
            part = TaskPart([waves, _arms_part(reaching.arm, prefix), own], "", _ARMS_GOAL)
        case Lifting() as lifting:
            sources = [waves, _arms_part(lifting.arm, prefix), _lifters_part(lifting, prefix)]
            part = TaskPart(sources, _TRACKER_FIELDS, _LIFTERS_GOAL, _LIFTERS_STATE)
    return TaskPart(part.sources, *(prefixed(text, prefix) for text in part[1:]))


def _walkers_whole_part(walking: Walking, prefix: str) -> TaskPart:
    """A walker's part, with those for a scan and for balancing if it needs them."""
    sources = [filled("waves.c", prefix, {}), _imu_part(prefix)]
    part = TaskPart(sources, _IMU_FIELDS, _WALKERS_GOAL, _WALKERS_STATE)
    if walking.scan:
        sources.append(_scan_part(walking.scan, prefix))
        part = part._replace(sensor_fields=_IMU_FIELDS + _SCAN_FIELDS, declarations=_SCAN_DECLARATIONS)
    if walking.balance:
        values = {name: f"({literal(value)})" for name, value in walking.balance._asdict().items()}
        sources.append(filled("balance.c", prefix, values))
        part = part._replace(state=_WALKERS_STATE + _BALANCERS_STATE)
    sources.append(_walkers_part(walking, prefix))
    return part


def _imu_part(prefix: str) -> str:
    """The C that checks a legged robot's IMU."""
    shortest_up, longest_up = limits.UP_LENGTHS
    values = {
        "shortest_up": literal(shortest_up),
        "longest_up": literal(longest_up),
        "largest_turning": literal(limits.LARGEST_TURNING),
    }
    return filled("imu.c", prefix, values)


def _risers_part(rising: Rising, design: Design, prefix: str) -> str:
    """The C that only the controller of a robot that gets up has."""
    joints = design.joints
    values = {
        "following": literal(rising.following),
        "nearly_level_up": f"({literal(math.cos(rising.nearly_level))})",
        "handover_steps": round(limits.HANDOVER_SECONDS / design.dt),
        "largest_moves": array(design.dt * rising.pace),
        "nearly_in_pose": array(rising.nearly_in_pose * joints.radian[: joints.moved]),
    }
    return filled("get_up.c", prefix, values)


def _walkers_part(walking: Walking, prefix: str) -> str:
    """The C that only a walker's controller has."""
    values = {
        "frequency": literal(walking.frequency),
        "following": literal(walking.following),
        "command_following": literal(walking.command_following),
        "following_at_rest": literal(walking.following_at_rest),
        "still": literal(walking.still),
        "fallen_up": f"({literal(math.cos(walking.fallen_tilt))})",
        "largest_command": literal(limits.LARGEST_COMMAND),
        "plumb": literal(walking.plumb),
        "steering": literal(walking.steering),
        "most_straying": literal(walking.most_straying),
        "balances": int(walking.balance is not None),
        "lean_following": literal(walking.lean_following),
        "top_command": array(walking.commands),
        "guide_rows": _guide_rows(walking.guide),
    }
    return filled("walk.c", prefix, values)


def _guide_rows(guide: Guide) -> str:
    """The initialiser of each moved joint's `guided_joint`."""
    rows = []
    joints = zip(guide.phases, guide.shift, guide.lift, guide.bear, guide.stride.T, strict=True)
    for phase, shift, lift, bear, stride in joints:
        rows.append(f"    {{.phase = {literal(phase % 1)}, .shift = {literal(shift)},")
        rows.append(f"     .lift = {literal(lift)}, .bear = {literal(bear)},")
        rows.append(f"     .stride = {array(stride)}}},")
    return "\n".join(rows)


def _scan_part(scan: Scan, prefix: str) -> str:
    """The C of a walker that sees the ground."""
    values = {
        "base_height": f"({literal(scan.base_height)})",
        "farthest": literal(scan.farthest),
        "largest_height": literal(limits.LARGEST_HEIGHT),
        "points": rows_of(scan.points),
    }
    return filled("scan.c", prefix, values)


def _arms_part(arm: Arm, prefix: str) -> str:
    """The C that any arm's controller has."""
    rows = []
    for joint in arm.chain:
        rows.append(f"    {{.joint = {joint.number}, .slides = {int(joint.slides)},")
        rows.append(f"     .place = {array(joint.place)},")
        rows.append(f"     .axis = {array(joint.axis)}}},")
    values = {
        "reach": literal(arm.reach),
        "lead": literal(arm.lead),
        "farthest_target": literal(limits.FARTHEST_TARGET),
        "chain_length": len(arm.chain),
        "chain_rows": "\n".join(rows),
        "hand": array(arm.hand),
        "pointing": array(arm.pointing),
        "closing": array(arm.closing),
        "atlas_entries": len(arm.atlas_places),
        "atlas_places": rows_of(arm.atlas_places),
        "atlas_poses": rows_of(arm.atlas_poses),
    }
    return filled("arm.c", prefix, values)


def _lifters_part(lifting: Lifting, prefix: str) -> str:
    """The C that only the controller of an arm that lifts has."""
    fingers = lifting.fingers
    rows = []
    for number, *numbers in zip(fingers.numbers, fingers.inwards, *fingers[1:], strict=True):
        rows.append(f"    {{{number}, {', '.join(map(literal, numbers))}}},")
    shortest_turn, longest_turn = limits.UP_LENGTHS
    values = {name: literal(value) for name, value in lifting.habits._asdict().items()} | {
        "pressing_steps": str(lifting.pressing_steps),
        "width": literal(lifting.width),
        "rest": f"({literal(lifting.rest)})",
        "clearance": literal(lifting.clearance),
        "shortest_turn": literal(shortest_turn),
        "longest_turn": literal(longest_turn),
        "finger_count": str(len(rows)),
        "finger_rows": "\n".join(rows),
        "fits": "{" + ", ".join(str(int(fits)) for fits in lifting.fits) + "}",
        "levers": array(lifting.levers),
        "atlas_pointing": rows_of(lifting.atlas_pointing),
    }
    return filled("lift.c", prefix, values)
