"""What collides, how softly, and the sensors that count the contacts which should not be.

Two geoms collide if the `contype` of one shares a bit with the `conaffinity` of the other. The ground's `conaffinity`
is 1. A contact has the friction and softness of the geom with the higher `priority`, and the ground's is 0.
"""

from collections.abc import Sequence
from typing import NamedTuple

import mujoco
import numpy as np

from ppo.robots.anatomy import Robot
from ppo.robots.anatomy.feet import Foot
from ppo.robots.files.blueprint import collides
from ppo.robots.scenes.ground import SOLID, is_ground

FOOT_PRIORITY = 100
"""The `priority` that marks a shape as one that is meant to touch the ground."""
SOLID_PRIORITY = 50
"""That of a robot's other collision shapes."""
FRICTION = 1.0
"""A shape's sliding friction before it is randomised, which is about that of rubber."""
SLIDING_ONLY = 3
"""The `condim` of a contact that resists sliding, but neither twisting nor rolling."""
FRICTIONLESS = 1
"""That of one which resists nothing."""
HULL_CORNERS = 48
"""The most corners of the convex hull that stands for a mesh in training. A contact's cost grows with them."""
NEARLY_TOUCHING = 0.002
"""Two links that are within this many metres of each other in the pose count as overlapping there."""

CONTACTS = "ppo contacts"
MEANT = "ppo meant contacts"
"""The name of the sensor that counts a robot's contacts, and how those that count what it is meant to touch begin."""
SELF_CONTACTS = "ppo self contacts"

_WORLD = 0


class Softness(NamedTuple):
    """A contact's softness, in MuJoCo's terms. A file's own may be too hard for our long substep."""

    solref: tuple[float, float]
    solimp: tuple[float, float, float, float, float]


FIRM = Softness(solref=(0.014, 1), solimp=(0.95, 0.99, 0.001, 0.5, 2))
"""So firm that a foot does not sink in until its shin touches."""
SOFT = Softness(solref=(0.02, 1), solimp=(0.9, 0.95, 0.001, 0.5, 2))
"""MuJoCo's default, which is enough where only the feet collide."""


def let_touch_ground(geom: mujoco.MjsGeom) -> None:
    """Mark a shape as one that is meant to touch the ground."""
    geom.priority = FOOT_PRIORITY
    geom.condim = SLIDING_ONLY
    geom.parent.fuse = False  # Its link is not to be merged into the parent, which would change the contact's softness.


def let_feet_touch_ground(robot: Robot, feet: list[Foot], skids: Sequence[int] = ()) -> None:
    """Mark the shapes of a robot's feet, and any `skids`, which glide as a perfect caster would."""
    geoms = {geom.id: geom for geom in robot.spec.geoms}
    for foot in feet:
        for number in foot.geoms:
            let_touch_ground(geoms[number])
    for number in skids:
        let_touch_ground(geoms[number])
        geoms[number].condim = FRICTIONLESS


def collide_everything(robot: Robot) -> None:
    """Let each collision shape collide with the ground and with all others, except where the file's shapes are rough.

    The spec must have its ground.
    """
    spec = robot.spec
    for geom in _things_of(spec):
        is_solid = collides(geom) or geom.priority == FOOT_PRIORITY
        geom.contype = int(is_solid)
        geom.conaffinity = int(is_solid)
        if is_solid:
            _set_contact(geom, FIRM)
    for first, second in _pairs_to_spare(robot):
        spec.add_exclude(bodyname1=first, bodyname2=second)


def collide_feet_only(spec: mujoco.MjSpec) -> None:
    """Let the marked shapes collide with the ground, and all others with nothing."""
    for geom in _things_of(spec):
        is_foot = geom.priority == FOOT_PRIORITY
        geom.contype = int(is_foot)
        geom.conaffinity = 0
        if is_foot:
            _set_contact(geom, SOFT)


def simplify_hulls(spec: mujoco.MjSpec) -> None:
    """Limit the corners of each mesh's convex hull, but for the ground's."""
    for mesh in spec.meshes:
        if mesh.name.startswith(SOLID):
            continue
        is_unlimited = mesh.maxhullvert < 0
        mesh.maxhullvert = HULL_CORNERS if is_unlimited else min(mesh.maxhullvert, HULL_CORNERS)


def drop_idle_shapes(spec: mujoco.MjSpec) -> None:
    """Delete the shapes that collide with nothing, unless there is a tendon, which may wrap around one."""
    if not spec.tendons:
        for geom in _things_of(spec):
            if not collides(geom):
                spec.delete(geom)


def add_contact_sensors(robot: Robot) -> None:
    """Add a sensor that counts all of a robot's contacts, and one for each foot's shape that counts the ground's."""
    spec = robot.spec
    add_counter(spec, CONTACTS, objtype=mujoco.mjtObj.mjOBJ_XBODY, objname=robot.links[0])
    feet = [geom for geom in spec.body(robot.links[0]).find_all("geom") if geom.priority == FOOT_PRIORITY]
    for number, geom in enumerate(feet):
        geom.name = geom.name or f"ppo sole {number}"
        counter = add_counter(spec, f"{MEANT} {number}", objtype=mujoco.mjtObj.mjOBJ_GEOM, objname=geom.name)
        counter.reftype = mujoco.mjtObj.mjOBJ_BODY
        counter.refname = spec.worldbody.name


def add_self_contact_sensor(robot: Robot) -> None:
    """Add the sensor `SELF_CONTACTS`, which counts where one of a robot's links touches another."""
    counter = add_counter(robot.spec, SELF_CONTACTS, objtype=mujoco.mjtObj.mjOBJ_XBODY, objname=robot.links[0])
    counter.reftype = mujoco.mjtObj.mjOBJ_XBODY
    counter.refname = robot.links[0]


def add_counter(spec: mujoco.MjSpec, name: str, *, objtype: mujoco.mjtObj, objname: str) -> mujoco.MjsSensor:
    """Add a sensor whose one number is the count of the contacts of a geom, or of all that hangs from a body."""
    sensor = spec.add_sensor(name=name, type=mujoco.mjtSensor.mjSENS_CONTACT, objtype=objtype, objname=objname)
    sensor.intprm[:3] = (1, 0, 1)  # It gives only "found", with no reduction, in one slot.
    return sensor


def _things_of(spec: mujoco.MjSpec) -> list[mujoco.MjsGeom]:
    """Every geom but the ground."""
    return [geom for geom in spec.geoms if not is_ground(geom)]


def _set_contact(geom: mujoco.MjsGeom, softness: Softness) -> None:
    """Give a shape our contact in place of its file's."""
    if geom.priority != FOOT_PRIORITY:
        geom.priority = SOLID_PRIORITY
        geom.condim = SLIDING_ONLY
    geom.margin = 0
    geom.gap = 0
    geom.friction[0] = FRICTION
    geom.solref = softness.solref
    geom.solimp = softness.solimp


def _pairs_to_spare(robot: Robot) -> list[tuple[str, str]]:
    """The names of the pairs of links that overlap in the pose, or that one joint joins. Shapes are only rough there.

    MuJoCo itself spares the two sides of a joint, but not if one is fixed to the world, as an arm's base is.
    """
    spec = robot.spec
    solids = [geom for geom in _things_of(spec) if collides(geom)]
    for geom in solids:
        geom.margin = NEARLY_TOUCHING / 2  # A pair's margin is the sum of its shapes'.
    model = spec.compile()
    for geom in solids:
        geom.margin = 0

    data = mujoco.MjData(model)
    for name in robot.joints:
        data.joint(name).qpos = robot.data.joint(name).qpos
    mujoco.mj_fwdPosition(model, data)
    is_robots = model.body_rootid == model.body(robot.links[0]).id
    pairs = {tuple(sorted(bodies)) for bodies in model.geom_bodyid[data.contact.geom].tolist()}
    pairs = {pair for pair in pairs if is_robots[list(pair)].all()}

    if not robot.is_mobile:
        # `body_weldid` is the nearest body with a joint that a body is fixed to, or else the world.
        is_fixed = model.body_weldid == _WORLD
        is_on_first_joint = is_robots & ~is_fixed & is_fixed[model.body_parentid[model.body_weldid]]
        for fixed in np.flatnonzero(is_fixed).tolist():
            pairs |= {tuple(sorted((fixed, link))) for link in np.flatnonzero(is_on_first_joint).tolist()}
    return [(model.body(first).name, model.body(second).name) for first, second in sorted(pairs)]
