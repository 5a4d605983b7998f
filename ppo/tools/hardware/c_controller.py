"""Write the whole controller in C, by filling in the templates in `c/`.

The templates are written for a network named `policy`. Those names get the export's prefix before anything of the
user's goes in, so that a joint's name is never taken for code.

The whole controller turns sensors' readings into motors' targets, around the network. A `Design` has all its numbers.
"""

import math
import re
from collections.abc import Iterable, Mapping
from importlib.resources import files
from string import Template
from typing import NamedTuple

from ppo.policy.layers.c_program import literal
from ppo.tools.hardware import design as limits
from ppo.tools.hardware.design import Design, Guide, Joints, Reaching, Rising, Walking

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


class _TaskPart(NamedTuple):
    """What one kind of task puts into the two templates."""

    sources: list[str]
    imu_fields: str
    goal_comment: str
    declarations: str = ""


def controller_files(design: Design, *, stem: str, prefix: str, has_memory: bool) -> dict[str, str]:
    """The texts of the controller's source and header, by file name, for the network in `stem`.c.

    The network's C names start with `prefix`. If it `has_memory`, the controller keeps that for it.
    """
    header_name = f"{stem}.controller.h"
    task = _task_part(design, prefix)
    header = {
        "network_header": f"{stem}.h",
        "dt": literal(design.dt),
        "joint_count": len(design.joints.names),
        "reads_angles": int(design.reads_angles),
        "reads_speeds": int(design.reads_speeds),
        "joint_constants": ",\n".join(f"    {prefix.upper()}_JOINT_{name}" for name in _identifiers(design.joints)),
        "imu_fields": task.imu_fields,
        "memory_field": f"    {prefix}_memory memory;\n" if has_memory else "",
        "goal_comment": task.goal_comment,
        "own_functions": task.declarations,
    }
    source = {
        "header": header_name,
        "hold": design.hold,
        "largest_speed": literal(limits.LARGEST_SPEED),
        "joint_rows": _joint_rows(design.joints),
        "task_part": "\n".join(task.sources),
        "observation_lines": _observation_lines(design),
        "memory_argument": ", &controller->memory" if has_memory else "",
        "memory_reset": f"    {prefix}_reset(&controller->memory);\n" if has_memory else "",
    }
    return {
        f"{stem}.controller.c": _filled("controller.c", prefix, source),
        header_name: _filled("controller.h", prefix, header),
    }


def _filled(template: str, prefix: str, values: Mapping[str, object]) -> str:
    """The text of a template in `c/`, with the prefix in its names, and the values in place of its `$` fields."""
    text = files("ppo.tools.hardware").joinpath("c", template).read_text(encoding="utf-8")
    return Template(_prefixed(text, prefix)).substitute(values)


def _prefixed(text: str, prefix: str) -> str:
    """Our own C, with the prefix in its names."""
    text = re.sub(r"\bpolicy_", f"{prefix}_", text)
    return re.sub(r"\bPOLICY_", f"{prefix.upper()}_", text)


def _task_part(design: Design, prefix: str) -> _TaskPart:
    """All that differs from one kind of task to another."""
    match design.task:
        case Walking() as walking:
            parts = [_filled("waves.c", prefix, {}), _imu_part(prefix), _walkers_part(walking, prefix)]
            return _TaskPart(parts, imu_fields=_IMU_FIELDS, goal_comment=_WALKERS_GOAL)
        case Rising() as rising:
            parts = [_imu_part(prefix), _risers_part(rising, design, prefix)]
            declarations = _prefixed(_RISERS_FUNCTIONS, prefix)
            return _TaskPart(parts, imu_fields=_IMU_FIELDS, goal_comment=_RISERS_GOAL, declarations=declarations)
        case Reaching() as arm:
            parts = [_filled("waves.c", prefix, {}), _arms_part(arm, prefix)]
            return _TaskPart(parts, imu_fields="", goal_comment=_ARMS_GOAL)


def _imu_part(prefix: str) -> str:
    """The C that checks a legged robot's IMU."""
    shortest_up, longest_up = limits.UP_LENGTHS
    values = {
        "shortest_up": literal(shortest_up),
        "longest_up": literal(longest_up),
        "largest_turning": literal(limits.LARGEST_TURNING),
    }
    return _filled("imu.c", prefix, values)


def _risers_part(rising: Rising, design: Design, prefix: str) -> str:
    """The C that only the controller of a robot that gets up has."""
    joints = design.joints
    values = {
        "following": literal(rising.following),
        "nearly_level_up": f"({literal(math.cos(rising.nearly_level))})",
        "handover_steps": round(limits.HANDOVER_SECONDS / design.dt),
        "largest_moves": _array(design.dt * rising.pace),
        "nearly_in_pose": _array(rising.nearly_in_pose * joints.radian[: joints.moved]),
    }
    return _filled("get_up.c", prefix, values)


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
        "top_command": _array(walking.commands),
        "guide_rows": _guide_rows(walking.guide),
    }
    return _filled("walk.c", prefix, values)


def _guide_rows(guide: Guide) -> str:
    """The initialiser of each moved joint's `guided_joint`."""
    rows = []
    joints = zip(guide.phases, guide.shift, guide.lift, guide.bear, guide.stride.T, strict=True)
    for phase, shift, lift, bear, stride in joints:
        rows.append(f"    {{.phase = {literal(phase % 1)}, .shift = {literal(shift)},")
        rows.append(f"     .lift = {literal(lift)}, .bear = {literal(bear)},")
        rows.append(f"     .stride = {_array(stride)}}},")
    return "\n".join(rows)


def _arms_part(arm: Reaching, prefix: str) -> str:
    """The C that only an arm's controller has."""
    rows = []
    for joint in arm.chain:
        rows.append(f"    {{.joint = {joint.number}, .slides = {int(joint.slides)},")
        rows.append(f"     .place = {_array(joint.place)},")
        rows.append(f"     .axis = {_array(joint.axis)}}},")
    atlas = zip(arm.atlas_places, arm.atlas_poses, strict=True)
    values = {
        "reach": literal(arm.reach),
        "lead": literal(arm.lead),
        "gap_scale": literal(arm.gap_scale),
        "farthest_target": literal(limits.FARTHEST_TARGET),
        "chain_rows": "\n".join(rows),
        "hand": _array(arm.hand),
        "atlas_entries": len(arm.atlas_places),
        "atlas_rows": "\n".join(f"    {{{_array(place)}, {_array(pose)}}}," for place, pose in atlas),
    }
    return _filled("reach.c", prefix, values)


def _joint_rows(joints: Joints) -> str:
    """The initialiser of each joint's `joint_facts`, with related fields on one line."""
    lines_of_fields = [
        {"pose": joints.pose, "action_scale": joints.action_scale},
        {"low": joints.low, "high": joints.high},
        {"lowest_target": joints.lowest_target, "highest_target": joints.highest_target},
        {"lowest_reading": joints.lowest_reading, "highest_reading": joints.highest_reading},
        {"stiffness": joints.stiffness, "damping": joints.damping, "torque": joints.torque},
    ]
    rows = []
    for number, name in enumerate(joints.names):
        lines = [f".name = {_string(name)}"]
        for fields in lines_of_fields:
            lines.append(", ".join(f".{field} = {literal(values[number])}" for field, values in fields.items()))
        rows.append("    {" + ",\n     ".join(lines) + "},")
    return "\n".join(rows)


def _observation_lines(design: Design) -> str:
    """The statements that put each term in its place. A design has only terms whose names the templates know."""
    return "\n".join(f"    copy(observation + {term.start}, terms.{term.name}, {term.size});" for term in design.terms)


def _identifiers(joints: Joints) -> list[str]:
    """Each joint's name in capitals, digits and _. Names that would be alike all get their places as endings."""
    simple = ["_".join(re.findall(r"[A-Za-z0-9]+", name)).upper() for name in joints.names]
    identifiers = []
    for number, name in enumerate(simple):
        is_clear = name and simple.count(name) == 1
        identifiers.append(name if is_clear else f"{name}_AT_{number}_".lstrip("_"))  # No clear name ends with _.
    return identifiers


def _string(text: str) -> str:
    """A C string of a text's UTF-8. Any byte that could mean something to the compiler is written in octal."""
    characters = []
    for byte in text.encode():
        is_plain = re.fullmatch(rb"[A-Za-z0-9_ .:+-]", bytes([byte]))
        characters.append(chr(byte) if is_plain else f"\\{byte:03o}")
    return '"' + "".join(characters) + '"'


def _array(values: Iterable[float]) -> str:
    return "{" + ", ".join(literal(value) for value in values) + "}"
