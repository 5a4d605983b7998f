"""What the controller of an arm that lifts needs, and the world in which it is rehearsed.

A controller runs the policy on the real arm, from the numbers in a JSON document. `ppo rehearse` tries it in a
simulation, the stage. The guide is a plain way to pick the object up, which the policy's actions are added to.
"""

import numpy as np

from ppo.robots.anatomy import posed_robot
from ppo.robots.anatomy.gripper import find_gripper
from ppo.robots.controller import Entries, TaskPart
from ppo.robots.controller.stage import build_stage
from ppo.robots.lift.fingers import PRESSING
from ppo.robots.lift.grasp import fit_pads, plan_grasp
from ppo.robots.lift.kinematics import RELUCTANCE, TURN_WEIGHT
from ppo.robots.lift.table import OBJECT, add_object
from ppo.robots.lift.task import Lift
from ppo.robots.lift.terms import TERMS
from ppo.robots.scenes import Ground
from ppo.robots.settings import Origin
from ppo.robots.task.arm import LEAD
from ppo.robots.task.controller import usual_noise

TARGET_RULE = (
    f"target + dt * action_scale * clip(guided + say * action, -1, 1), within {LEAD} * action_scale of the angle, "
    "the fingers' limits and the target limits"
)
REHEARSED_PLACES = 100


def lift_controller(lift: Lift) -> dict[str, object]:
    """The controller's document, with the arm's kinematics and all the guide's numbers."""
    settings = lift.settings
    guide = lift.guide
    entries: Entries = {
        "task": "lift",
        "target": TARGET_RULE,
        "first target": "the angle",
        "hand": lift.arm.hand.name,
        "lead": LEAD,
        "reach": lift.reach,
        "kinematics": _kinematics(lift),
        "atlas": {name: values.round(6).tolist() for name, values in guide.atlas._asdict().items()},
        "fingers": {"joints": lift.gripper.fingers}
        | {name: row.tolist() for name, row in lift.fingers._asdict().items()},
        "object": {
            "sides": lift.grasp.thing.sides.tolist(),
            "fits": guide.fits.tolist(),
            "width": guide.width,
            "rest": guide.rest,
            "turn": lift.grasp.thing.turn,
        },
        "guide": guide.habits._asdict()
        | {"levers": guide.levers.tolist(), "clearance": guide.clearance, "pressing_steps": guide.pressing_steps}
        | {"reluctance": RELUCTANCE, "turn_weight": TURN_WEIGHT, "pressing": PRESSING},
    }
    arguments: Entries = {"hand": lift.arm.hand.name}
    if not isinstance(settings.object, str):  # A file is kept with the run, which may move.
        arguments["object"] = lift.grasp.width
    guessed = [name for name in arguments if settings.origin_of(name) is Origin.GUESS]
    return lift.document_with(TaskPart(entries, arguments, guessed))


def lift_stage(lift: Lift) -> dict[str, object]:
    """The arm and its object on the table, as the keyword arguments of `ppo.tools.hardware.stage.Stage`."""
    settings = lift.settings
    # The file is read again, since the task has simplified its own copy. The pads stay, or it could hold nothing.
    fresh = posed_robot(settings, is_mobile=False, is_drawn=False)
    gripper = find_gripper(fresh, settings.hand)
    fit_pads(gripper, plan_grasp(gripper, settings.object))
    palm = lift.arm.hand.name
    add_object(fresh.spec, lift.grasp.thing, palm=palm, place=lift.arm.shoulder + 3 * lift.reach)
    timestep = lift.model.opt.timestep
    model, qpos = build_stage(
        fresh, lift.robot, lift.actuation, dt=lift.dt, trained_timestep=timestep, ground=Ground(level=lift.floor)
    )

    rng = np.random.default_rng(0)
    starts = np.tile(np.append(qpos, np.zeros(7)), (REHEARSED_PLACES, 1))  # The object's joint comes last.
    starts[:, -7:] = lift.workspace.poses_on_table(REHEARSED_PLACES, rng)
    tracker_delay = np.mean(TERMS.randomise["tracker_delay"].amount or 0)
    return {
        "model": model,
        "qpos": starts[0],
        "starts": starts,
        "noise": usual_noise(lift) | {"tracker": TERMS.randomise["tracker_noise"].amount},
        "carrier": palm,
        "lifted": OBJECT,
        "tracker_delay": float(tracker_delay),
        "targets": lift.workspace.places_in_air(REHEARSED_PLACES, rng),
        "tolerance": lift.tolerance,
    }


def _kinematics(lift: Lift) -> Entries:
    """The gripper in the pose, and each joint's place and axis there, in order from the shoulder."""
    chain = lift.chain
    joints = zip(chain.joints, chain.slides.tolist(), chain.places.tolist(), chain.axes.tolist(), strict=True)
    return {
        "hand": chain.hand.tolist(),
        "pointing": chain.pointing.tolist(),
        "closing": chain.closing.tolist(),
        "chain": [dict(zip(("joint", "slides", "place", "axis"), joint, strict=True)) for joint in joints],
    }
