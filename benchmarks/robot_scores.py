"""Score a robot's policy on a batch of robots, from the simulations' states and not from the task's rewards.

The task's usual randomisation is on, pushes too. Each walker has one random command for its 10 seconds, and each arm
gets three targets in a row.
"""

from contextlib import closing
from pathlib import Path

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.spatial.transform import Rotation

from ppo.robots import GetUp, Lift, Reach, Walk

EPISODES = 100
SECONDS = 10
TARGETS_IN_A_ROW = 3
SECONDS_A_TARGET = 4
STAIRS = Path(__file__).parents[1] / "examples" / "stairs.xml"
STAIRS_TOP = 4.2
STAIRS_END = 8.0
"""The x of the middle of its landing, and an x at which a robot's hind feet are off its last step."""
STAIRS_HALF_WIDTH = 4.0
CLIMBING_SPEED = 0.5
HARSH = {
    "40 ms late": {"delay": [0.04, 0.04]},
    "gains x 0.6": {"gains": [0.6, 0.6]},
    "gains x 1.6": {"gains": [1.6, 1.6]},
}
VARIED = ("friction", "masses", "pushes", "imu", "zeros", "gains", "torques", "speeds", "armatures", "delay")


def walk_episodes(policy, kwargs, randomise, is_to_stand=False):
    """Play one episode on each of the walkers, and return the figures."""
    with closing(Walk(EPISODES, **kwargs | {"randomise": randomise})) as walk:
        walk.reset(seed=0, options={"command": [0, 0, 0]})
        if not is_to_stand:
            walk.command[:] = walk.commands * np.random.default_rng(0).uniform(-1, 1, (EPISODES, 3))
        commands = walk.command.copy()
        low, high = walk.limits
        is_up = np.ones(EPISODES, bool)
        steps = []
        action = np.zeros((EPISODES, len(walk.joints)))
        for step in range(round(SECONDS / walk.dt)):
            observations, _, has_fallen, _, _ = walk.step(action)
            action = policy.act_batch(observations, is_start=np.full(EPISODES, step == 0))
            is_up = is_up & ~has_fallen
            qpos = walk.engine.qpos
            qvel = walk.engine.qvel
            velocity = Rotation.from_quat(qpos[:, 3:7], scalar_first=True).apply(qvel[:, :3], inverse=True)
            steps.append(
                {
                    "is up": is_up,
                    "error": np.column_stack([velocity[:, :2], qvel[:, 5]]) - commands,
                    "too fast": (np.abs(walk.speeds) > 1.2 * walk.motors.top_speed).any(axis=1),
                    "on a stop": (np.minimum(walk.angles - low, high - walk.angles) < 0.002).any(axis=1),
                    "colliding": walk.is_colliding.copy(),
                    "change": np.mean((walk.targets - walk.last_targets) ** 2, axis=1),
                }
            )
        columns = {name: np.array([step[name] for step in steps]) for name in steps[0]}
        return _figures(columns, walk)


def _figures(columns, walk):
    """The figures of [steps, robots] columns. Errors and buzz leave out the first second."""
    is_up = columns["is up"]
    is_settled = is_up.copy()
    is_settled[: round(1 / walk.dt)] = False
    errors = columns["error"]
    stride_errors = uniform_filter1d(errors, round(1 / (walk.frequency * walk.dt)), axis=0)
    figures = {
        "top command": float(walk.commands[0]),
        "falls": int((~is_up[-1]).sum()),
        "speed error": np.linalg.norm(errors[..., :2], axis=-1)[is_settled].mean(),
        "speed error of a stride": np.linalg.norm(stride_errors[..., :2], axis=-1)[is_settled].mean(),
        "turning error of a stride": np.abs(stride_errors[..., 2])[is_settled].mean(),
        "buzz": np.degrees(np.sqrt(columns["change"][is_settled].mean())),
    }
    figures |= {name: columns[name][is_up].mean() for name in ("too fast", "on a stop", "colliding")}
    return {name: round(float(value), 4) for name, value in figures.items()}


def is_a_good_a1(figures):
    """Whether `walk_episodes` gave the errors of `docs/robots.md`, rounded up to a cm/s, and one fall at most."""
    return figures["speed error"] <= 0.10 and figures["speed error of a stride"] <= 0.07 and figures["falls"] <= 1


def walking(policy, kwargs):
    """A walker's figures under random commands, its falls under each harsh condition, and its buzz."""
    scores = walk_episodes(policy, kwargs, randomise=True)
    del scores["buzz"]
    for name, randomise in HARSH.items():
        scores[f"falls, {name}"] = walk_episodes(policy, kwargs, randomise)["falls"]
    for name, noise in (("buzz without noise", False), ("buzz", 1)):
        scores[name] = walk_episodes(policy, kwargs, {"pushes": False, "noise": noise}, is_to_stand=True)["buzz"]
    return scores


def falls_as_built(policy, kwargs):
    """A walker's falls when nothing varies but its start and its sensors' noise, and then with each harsh condition."""
    unvaried = dict.fromkeys(VARIED, False)
    conditions = {"as built": {}} | HARSH
    return {name: walk_episodes(policy, kwargs, unvaried | harsh)["falls"] for name, harsh in conditions.items()}


def following(policy, kwargs):
    """The falls and the mean error of a robot whose commands change as in training. No second is left out."""
    with closing(Walk(EPISODES, **kwargs)) as walk:
        observations, _ = walk.reset(seed=0)
        is_up = np.ones(EPISODES, bool)
        errors = []
        for step in range(round(SECONDS / walk.dt)):
            commands = walk.command.copy()
            actions = policy.act_batch(observations, is_start=np.full(EPISODES, step == 0))
            observations, _, has_fallen, _, _ = walk.step(actions)
            is_up &= ~has_fallen
            heading = Rotation.from_quat(walk.engine.qpos[:, 3:7], scalar_first=True).as_euler("ZYX")[:, 0]
            forwards = walk.engine.qvel[:, 0] * np.cos(heading) + walk.engine.qvel[:, 1] * np.sin(heading)
            errors += list(np.column_stack([forwards - commands[:, 0], walk.engine.qvel[:, 5] - commands[:, 2]])[is_up])
        speed_error, turn_error = np.abs(errors).mean(axis=0) / walk.commands[[0, 2]]
    return {"falls": int((~is_up).sum()), "speed error": round(speed_error, 3), "turn error": round(turn_error, 3)}


def climbing(policy, kwargs):
    """The share of robots that get over `examples/stairs.xml`, told to go straight at 0.5 m/s and never steered.

    They have half as long again as that speed needs. One that leaves the stairs by a side has failed.
    """
    with closing(Walk(EPISODES, **kwargs | {"terrain": STAIRS})) as walk:
        observations, _ = walk.reset(seed=0, options={"command": [CLIMBING_SPEED, 0, 0]})
        is_going = np.ones(EPISODES, bool)
        farthest = np.zeros(EPISODES)
        seconds = np.full(EPISODES, np.nan)
        falls = 0
        colliding = []
        for step in range(round(1.5 * STAIRS_END / CLIMBING_SPEED / walk.dt)):
            actions = policy.act_batch(observations, is_start=np.full(EPISODES, step == 0))
            observations, _, has_fallen, _, _ = walk.step(actions)
            x, y = walk.engine.qpos[:, :2].T
            falls += int((is_going & has_fallen).sum())
            is_going &= ~has_fallen & (np.abs(y) < STAIRS_HALF_WIDTH)
            colliding += list(walk.is_colliding[is_going])
            farthest[is_going] = np.maximum(farthest, x)[is_going]
            seconds[is_going & (x > STAIRS_END)] = step * walk.dt
            is_going &= np.isnan(seconds)
    return {
        "up": float(np.mean(farthest > STAIRS_TOP)),
        "up and down": float(np.mean(farthest > STAIRS_END)),
        "falls": falls,
        "too slow": int(is_going.sum()),
        "speed": round(STAIRS_END / float(np.nanmedian(seconds)), 2) if np.isfinite(seconds).any() else None,
        "colliding": round(float(np.mean(colliding)), 4),
    }


def lifting(policy, kwargs):
    """The share of objects that are within 3 cm of their targets at an episode's end, and the same with no policy."""
    figures = {}
    for name, share in (("within 3 cm", 1), ("by the guide alone", 0)):
        with closing(Lift(EPISODES, **kwargs)) as lift:
            observations, _ = lift.reset(seed=0)
            column = lift.model.body("object").jntadr[0]
            place = lift.engine.qpos[:, lift.model.jnt_qposadr[column] :][:, :3]
            last_away = np.zeros(EPISODES)
            for step in range(Lift.episode_steps):
                actions = policy.act_batch(observations, is_start=np.full(EPISODES, step == 0))
                observations, *_ = lift.step(share * actions)
                distances = np.linalg.norm(place - lift.target, axis=1)
                last_away[distances >= 0.03] = (step + 1) * lift.dt
            figures[name] = {
                "share": float(np.mean(distances < 0.03)),
                "median cm": round(100 * float(np.median(distances)), 2),
                "median seconds": round(float(np.median(last_away)), 2),
            }
    return figures


def getting_up(policy, kwargs):
    """The share of falls after which a robot is level, high and on its feet alone, from 5 seconds until 10."""
    with closing(GetUp(EPISODES, **kwargs)) as get_up:
        observations, _ = get_up.reset(seed=0)
        last_down = np.zeros(EPISODES)
        for step in range(round(SECONDS / get_up.dt)):
            observations, *_ = get_up.step(policy.act_batch(observations, is_start=np.full(EPISODES, step == 0)))
            qpos = get_up.engine.qpos
            is_level = Rotation.from_quat(qpos[:, 3:7], scalar_first=True).apply([0, 0, 1])[:, 2] > np.cos(0.2)
            is_high = qpos[:, 2] > 0.8 * get_up.stance.base_above_ground
            last_down[~(is_level & is_high) | get_up.is_colliding] = (step + 1) * get_up.dt
    return {"up by 5 s": float(np.mean(last_down <= 5)), "median seconds": round(float(np.median(last_down)), 2)}


def reaching(policy, kwargs):
    """The share of its targets that an arm ends within 3 cm of, on its motors as they are and one step late."""
    late = {"delay": [Reach.dt, Reach.dt], "gains": False, "torques": False, "speeds": False, "anywhere": False}
    with (
        closing(Reach(EPISODES, **kwargs | {"randomise": late})) as reach,
        closing(Reach(EPISODES, **kwargs)) as source_of_targets,
    ):
        observations, _ = reach.reset(seed=0)
        distances = []
        colliding = []
        for number in range(TARGETS_IN_A_ROW):
            source_of_targets.reset(seed=1 + number)
            reach.target[:] = source_of_targets.target
            for step in range(round(SECONDS_A_TARGET / reach.dt)):
                is_start = np.full(EPISODES, number == step == 0)
                observations, *_ = reach.step(policy.act_batch(observations, is_start=is_start))
                colliding.append(reach.is_colliding.mean())
            distances.append(np.linalg.norm(reach.hand - reach.target, axis=1))
    return {
        "within 3 cm": round(float(np.mean(np.less(distances, 0.03))), 3),
        "median cm": round(100 * float(np.median(distances)), 2),
        "colliding": round(float(np.mean(colliding)), 4),
    }
