"""Write the whole controller in C, by filling in the templates in `c/`.

The whole controller turns sensors' readings into motors' targets, around the network. A `Design` has all its numbers.
"""

import re

from ppo.policy.layers.c_program import literal
from ppo.tools.hardware import design as limits
from ppo.tools.hardware.c_tasks import task_part
from ppo.tools.hardware.c_text import filled
from ppo.tools.hardware.design import Design, Joints


def controller_files(design: Design, *, stem: str, prefix: str, has_memory: bool) -> dict[str, str]:
    """The texts of the controller's source and header, by file name, for the network in `stem`.c.

    The network's C names start with `prefix`. If it `has_memory`, the controller keeps that for it.
    """
    header_name = f"{stem}.controller.h"
    task = task_part(design, prefix)
    header = {
        "network_header": f"{stem}.h",
        "dt": literal(design.dt),
        "joint_count": len(design.joints.names),
        "reads_angles": int(design.reads_angles),
        "reads_speeds": int(design.reads_speeds),
        "joint_constants": ",\n".join(f"    {prefix.upper()}_JOINT_{name}" for name in _identifiers(design.joints)),
        "has_wheels": int(design.joints.is_wheel.any()),
        "scan_points": len(design.scan_points),
        "sensor_fields": task.sensor_fields,
        "own_state": task.state,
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
        f"{stem}.controller.c": filled("controller.c", prefix, source),
        header_name: filled("controller.h", prefix, header),
    }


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
        lines.append(f".is_wheel = {int(joints.is_wheel[number])}")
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
