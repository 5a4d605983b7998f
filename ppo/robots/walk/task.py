"""A batch of walkers: their commands, their pushes, and the arrays that their terms read.

A term is a function that gives one reward, observation or ending. Each array has a row for each robot, and `rows` are
the numbers of some robots. The pose is the joints' angles at rest, and `lift` is how high a swinging foot should rise.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ppo.base import Array, InputError
from ppo.robots.anatomy import posed_robot
from ppo.robots.anatomy.rolling import stand_on_wheels
from ppo.robots.anatomy.stance import stand_up
from ppo.robots.engines import make_engine
from ppo.robots.geometry.vectors import Z, lengths
from ppo.robots.scenes import Ground, add_site, ground
from ppo.robots.scenes.collisions import let_feet_touch_ground
from ppo.robots.task import Report, floating_terms
from ppo.robots.task.floating import FloatingTask
from ppo.robots.task.overlay import chosen_observations
from ppo.robots.task.sensing import with_joints_as_sensed
from ppo.robots.task.settings import three_numbers
from ppo.robots.task.smoothing import share_in_a_step
from ppo.robots.walk import levels, scan
from ppo.robots.walk.commands import random_commands
from ppo.robots.walk.guide import usual_plumb
from ppo.robots.walk.plans import TURN, plan_for_legs, plan_for_wheels
from ppo.robots.walk.settings import WalkSettings
from ppo.robots.walk.terrain import Terrain, terrain_of
from ppo.robots.walk.terrain_terms import on_terrain

STILL = 0.05
"""A command with no part above this means to stand."""

# The mean seconds between new commands, and between pushes. An episode has about two of each.
SECONDS_A_COMMAND = 5.0
SECONDS_A_PUSH = 5.0

LEAST_TOP_SPEED = 0.1
"""The least m/s by which speed errors are measured, so that a robot which is only to turn has a scale too."""
SUCCESS_ERROR = 0.3
"""An episode is a success if the mean error of its strides' speeds is under this share of the top speed."""
CONTACT_HEIGHT = 0.1
"""A foot counts as on the ground below this share of `lift`."""
ANKLE_DIVISOR = 5
"""A joint that the pose puts under a fifth of the hips' wanted height is an ankle, and may touch the ground."""
SMOOTHING_AT_REST = 4
"""A robot that stands without balancing is smoothed this many times more, or stiff, late motors would rock it."""
BIPED_COMMAND_SMOOTHING = 0.3
"""The seconds in which a biped follows a new command. If it stopped or turned round at once, it would fall."""
TERRAIN_STEERING = 1.5
"""Each step that a foot catches turns a robot a little, so on terrain it steers back."""
MOST_STRAYING = 0.6
"""The most radians that it makes up for. If it is turned farther, it keeps the rest."""
DRIFT_STRIDES = 0.6
"""The time constant with which `drift` follows the errors, in strides."""
START_SPREAD = 4
"""On rough ground, a robot starts up to this many metres from the middle, so that it meets different bumps."""

PLANAR = slice(0, 2)
"""The x and y of a vector, or the forward and sideways speeds of a command."""


class Walk(FloatingTask):
    """A batch of robots on legs or wheels, each of which follows a command. `kwargs` are the `WalkSettings`."""

    dt = 0.02
    longest_substep = 0.02 / 3
    episode_steps = 500
    least_reward = 0.0  # Or falling at once could pay.
    settings: WalkSettings
    _earns_levels: Array
    remembered = (
        *("command", "smooth_command", "is_steered", "push_speed", "feet"),
        *("drift", "_error_sums", "_roughness_met"),
        *("levels", "_level_changes", "_asked_sums", "_earns_levels", "straying", "_leaning"),
    )

    def __init__(
        self, num_envs: int = 1, max_episode_steps: int | None = None, is_drawn: bool = False, **kwargs: Any
    ) -> None:
        settings = WalkSettings.read(kwargs)
        robot = posed_robot(settings, is_mobile=True, is_drawn=is_drawn)
        self.stance = stand_on_wheels(robot) if robot.wheels else stand_up(robot, settings.feet)
        self.foot_names = [robot.link_name(foot.link) for foot in self.stance.feet]
        self.terrain = terrain_of(settings, self.stance)
        dt = self.step_seconds(settings)
        if robot.wheels:
            plan = plan_for_wheels(robot, self.stance, settings, dt=dt)
        else:
            step_height = self.terrain.step_height if self.terrain else 0.0
            plan = plan_for_legs(robot, self.stance, settings, dt=dt, step_height=step_height)
        actuation, gait, self.guide, terms = plan
        self.is_wheel = actuation.joints.are_wheels
        """Whether each joint's target is a speed."""

        self.sees_scan = "scan" in chosen_observations(terms, settings)
        self.scan_points = np.array(settings.scan_points or scan.usual_scan_points(self.stance))
        if self.terrain:
            terms = on_terrain(terms, steps=not robot.wheels, sees_scan=self.sees_scan)
        self.usual_terms = with_joints_as_sensed(terms, actuation, settings)

        self.following = share_in_a_step(dt, settings.smoothing)
        """The share of the way to what is wanted that a target goes in one step."""
        at_rest = 1 if self.stance.is_biped else SMOOTHING_AT_REST
        self.following_at_rest = share_in_a_step(dt, at_rest * settings.smoothing)
        """The same share while the command is to stand."""
        usual_smoothing = BIPED_COMMAND_SMOOTHING if self.stance.is_biped else 0.0
        self.command_smoothing = _given_or(settings.command_smoothing, usual_smoothing)
        self.command_following = share_in_a_step(dt, self.command_smoothing)
        """The share of the way to the command that `smooth_command` goes in one step."""

        self.plumb = _given_or(settings.plumb, usual_plumb(gait) if self.terrain and not robot.wheels else 0.0)
        self.steering = _given_or(settings.steering, TERRAIN_STEERING if self.terrain else 0.0)

        self.height = gait.height
        self.frequency = gait.frequency
        self.lift = gait.lift
        self.commands = gait.commands
        self.phases = gait.phases
        self.top_speed = max(gait.commands[PLANAR].max(), LEAST_TOP_SPEED)
        self._roughness = settings.roughness

        let_feet_touch_ground(robot, self.stance.feet, self.stance.skids)
        for number, foot in enumerate(self.stance.feet):
            add_site(robot, _foot_site(number), link=foot.link, point=robot.point_in_link(foot.link, foot.centre))
        super().__init__(
            settings,
            robot,
            actuation,
            num_envs=num_envs,
            max_episode_steps=max_episode_steps,
            is_drawn=is_drawn,
            ground=self.terrain.ground if self.terrain else Ground(roughness=settings.roughness),
        )

    @property
    def roughness(self) -> float:
        """The metres from the lowest point of the ground to the highest. A curriculum sets it."""
        return self._roughness

    @roughness.setter
    def roughness(self, metres: float) -> None:
        if metres == self._roughness:
            return
        was_built_rough = self.settings.roughness > 0
        if not (was_built_rough and metres >= 0):
            raise InputError("roughness can change only to 0 or more, and only if ENV_KWARGS.roughness is above 0.")
        self._roughness = metres
        ground.set_roughness(self.model, metres)

        # An engine has its own copy of the ground, so it is made again.
        snapshot = self.engine.snapshot()
        self.engine.close()
        self.engine = make_engine(self.settings.engine, self.scene, self.num_envs)
        self.engine.restore(snapshot)

    def ppo_stagger(self) -> None:
        """Do as any task does. This is training, so each robot also starts on easy ground, and earns harder."""
        super().ppo_stagger()
        self._earns_levels[:] = True
        self.levels = np.zeros(self.num_envs, int)

    def level_under(self, points: Array) -> Array | float:
        """The ground's height under each point: [...] from [..., 2 or 3], or a plain 0 on a flat floor."""
        if self.terrain:
            return self.terrain.relief.level_under(points)
        return ground.level_under(points, self._roughness)

    def prepare(self) -> None:
        """Make the walkers' own arrays, and find the feet and knees in the scene."""
        super().prepare()
        robots = self.num_envs
        feet = self.stance.feet
        self.command = np.zeros((robots, 3))
        """Each robot's wanted speed forwards and to the left, and its wanted turning rate."""
        self.smooth_command = np.zeros((robots, 3))
        """The command after its filter, which is what the policy sees and the guide follows."""
        self.is_steered = np.zeros(robots, bool)
        """Whether each robot's command was given, and so is not to change at random."""
        self.push_speed = np.zeros(robots)
        """The most m/s by which a push changes each robot's velocity."""
        self.feet = np.zeros((robots, len(feet), 3))
        """Where each foot's centre is in the world."""
        self.drift = np.zeros((robots, 3))
        """Each robot's speeds less its command, averaged over about a stride, so that its swaying does not count."""
        self._error_sums = np.zeros(robots)
        """The sum of the errors of each episode's strides so far."""
        self._roughness_met = np.zeros(robots)
        """The roughness of the ground that each robot was last on."""
        self.straying = np.zeros(robots)
        """The radians by which each robot has turned less to the left than it was told to."""
        self._leaning = np.zeros((robots, len(self.joints)))
        self._asked_sums = np.zeros(robots)
        """The sum of the speeds that each episode has asked for so far."""
        self.levels = np.zeros(robots, int)
        """The level of the terrain that each robot's episode began on."""
        self._level_changes = np.zeros(robots, int)
        """How each would change if its episode ended now."""
        self._earns_levels = np.zeros(robots, bool)
        self._land_points, self._plane_fitter = scan.plane_fitter(self.stance)

        self._foot_sites = [self.scene.site(_foot_site(number)) for number in range(len(feet))]
        self.foot_radii = np.array([foot.radius for foot in feet])
        self._hips_above_base = self.stance.hip_height - self.stance.base_above_ground
        self._high_joint_links = self._find_high_joint_links()

    def before_randomising(self, rows: Array) -> None:
        """Clear these robots' pushes and errors."""
        super().before_randomising(rows)
        self.drift[rows] = 0
        self.smooth_command[rows] = 0
        self.push_speed[rows] = 0
        self._error_sums[rows] = 0
        self._asked_sums[rows] = 0
        self.straying[rows] = 0

    def place(self, rows: Array, options: Mapping[str, Any]) -> None:
        """Set these robots on the ground, and give each a random command or the option "command"."""
        command = three_numbers(options, "command")
        positions = self.engine.qpos[:, self.base.position]
        if self._roughness:
            positions[rows, PLANAR] = self.np_random.uniform(-START_SPREAD, START_SPREAD, (len(rows), 2))
        if self.terrain:
            self._start_on_terrain(self.terrain, rows)
        self.engine.locate(rows)
        feet = self.engine.sites[rows][:, self._foot_sites]
        # `positions` is a view of `qpos`, so this raises or lowers each robot until its lowest sole is on the ground.
        positions[rows, Z] -= self._heights_of_soles(feet).min(axis=1)
        self._roughness_met[rows] = self._roughness

        self.command[rows] = self._random_commands(len(rows)) if command is None else command
        self.is_steered[rows] = command is not None

    def drive(self, action: Array) -> None:
        """Move the targets towards the guide's plus the action, push some robots, and pick some for new commands."""
        self._follow_ground()
        is_moving = self._are_told_to_move()[:, None]
        if self.stance.wheels:
            stride = self.guide.rolling(self.smooth_command * is_moving, self.targets, balances=self.stance.is_biped)
        else:
            stride = self.guide.offsets(self._cycle(), self.smooth_command) * is_moving
        wanted = self.pose + stride + self._leaning + self.action_scale * action
        following = np.where(is_moving, self.following, self.following_at_rest)
        low, high = self.target_limits
        self.targets = np.minimum(np.maximum(self.targets + following * (wanted - self.targets), low), high)

        push_draws, command_draws = self.np_random.random((2, self.num_envs))

        (pushed,) = (push_draws < self.dt / SECONDS_A_PUSH).nonzero()
        if len(pushed):
            velocities = self.engine.qvel[:, self.base.velocity]
            directions = self.np_random.uniform(-1, 1, (len(pushed), 2))
            velocities[pushed, PLANAR] += self.push_speed[pushed, None] * directions

        # `report` changes their commands, so that this step is rewarded for the one that the policy saw.
        is_due = (command_draws < self.dt / SECONDS_A_COMMAND) & ~self.is_steered
        (self._due_a_command,) = is_due.nonzero()

    def sense(self, restarted: Array) -> None:
        """Measure each robot's base and legs, and how well it follows its command."""
        super().sense(restarted)
        self._sense_height()
        self._sense_legs(restarted)
        self.speed_error = lengths(self.velocity[:, PLANAR] - self.command[:, PLANAR])
        self.turn_error = np.abs(self.spin[:, Z] - self.command[:, TURN])
        errors = np.column_stack([self.velocity[:, PLANAR], self.spin[:, Z]]) - self.smooth_command
        errors[restarted] = 0
        self.drift += min(self.dt * self.frequency / DRIFT_STRIDES, 1) * (errors - self.drift)
        self.cycle = self._cycle()
        """How far through its stride each robot's clock is, from 0 to 1."""
        self.is_moving = self._are_told_to_move()

    def report(self) -> Report:
        """Report the errors. The step has been rewarded, so the robots that are due a new command get it now."""
        rows = self._due_a_command
        if len(rows):
            self.command[rows] = self._random_commands(len(rows))
        self._error_sums += lengths(self.drift[:, PLANAR])
        is_success = self._error_sums < SUCCESS_ERROR * self.top_speed * self.age
        numbers = {"speed_error": self.speed_error, "turn_error": self.turn_error}
        if self.terrain:
            self._judge_levels()
            numbers["level"] = self.levels.astype(float)
        return Report(numbers, is_success)

    def _judge_levels(self) -> None:
        """Work out which robots would go up a level, and which down, if their episodes ended now."""
        self._asked_sums += lengths(self.smooth_command[:, PLANAR])
        in_hips = self.dt / self.stance.hip_height
        self._level_changes = levels.level_changes(
            has_fallen=self.has_failed, asked=in_hips * self._asked_sums, missed=in_hips * self._error_sums
        )

    def _start_on_terrain(self, terrain: Terrain, rows: Array) -> None:
        """Choose these robots' levels, and put each above a landing of its own."""
        rng = self.np_random
        if self._earns_levels.any():
            self.levels[rows] = levels.next_levels(self.levels[rows] + self._level_changes[rows], rng)
        else:
            self.levels[rows] = levels.hardest_levels(len(rows), rng)
        self._level_changes[rows] = 0

        places, headings = terrain.starts(self.levels[rows], rng)
        self.engine.qpos[:, self.base.position][rows, PLANAR] = places
        none = np.zeros(len(rows))
        quats = np.column_stack([np.cos(headings / 2), none, none, np.sin(headings / 2)])
        self.engine.qpos[rows, self.base.orientation] = quats

    def _follow_ground(self) -> None:
        """If the roughness has changed under some robots, move each so that its lowest sole is as far above the ground.

        This waits for a step, so that it comes to the same whether a resume sets the roughness or the state first.
        """
        (rows,) = (self._roughness_met != self._roughness).nonzero()
        if len(rows):
            feet = self.feet[rows]
            soles = feet[..., Z] - self.foot_radii
            old_heights = soles - self._roughness_met[rows, None] * ground.level_under(feet, roughness=1)
            rises = old_heights.min(axis=1) - self._heights_of_soles(feet).min(axis=1)
            self.engine.qpos[:, self.base.position][rows, Z] += rises
            self.feet[rows, :, Z] += rises[:, None]
            self._roughness_met[rows] = self._roughness

    def before_observing(self) -> None:
        """Steer the command and take it through its filter, and lean the guide."""
        command = self._steered_command() if self.steering else self.command
        share = self.command_following
        self.smooth_command = (1 - share) * self.smooth_command + share * command
        self.is_moving = self._are_told_to_move()
        if self.plumb:
            self._leaning = self.guide.leaning(floating_terms.up(self), self.plumb)

    def _steered_command(self) -> Array:
        """The command, with a turn that takes each robot back to its heading, unless it is to stand."""
        turning = np.vecdot(self.spin, self.up)  # About the world's z.
        straying = self.straying + self.dt * (self.command[:, TURN] - turning)
        is_to_move = np.abs(self.command).max(axis=1) > STILL
        self.straying = straying.clip(-MOST_STRAYING, MOST_STRAYING) * is_to_move
        top = self.commands[TURN]
        command = self.command.copy()
        command[:, TURN] = (command[:, TURN] + self.steering * self.straying).clip(-top, top)
        return command

    def _sense_height(self) -> None:
        """Set `base_height`, which is that of the hips above the ground, and on terrain the lie of the land."""
        positions = self.engine.qpos[:, self.base.position]
        level: Array | float
        if self.terrain:
            self.headings = scan.headings_of(self.engine.qpos[:, self.base.orientation])
            plane = self.heights_at(self._land_points) @ self._plane_fitter
            self.slopes = plane[:, PLANAR]
            level = plane[:, Z]
        else:
            level = self.level_under(positions)
        self.base_height = positions[:, Z] + self._hips_above_base - level

    def heights_at(self, points: Array) -> Array:
        """The ground's height at [points, 2] around each robot, [robots, points]."""
        qpos = self.engine.qpos
        headings = scan.headings_of(qpos[:, self.base.orientation])
        places = scan.in_world(points, positions=qpos[:, self.base.position], headings=headings)
        return np.broadcast_to(self.level_under(places), places.shape[:2])

    def _sense_legs(self, restarted: Array) -> None:
        """Set the feet's places, velocities, heights and contacts, and the heights of the joints above the ankles."""
        feet = self.engine.sites.take(self._foot_sites, axis=1)
        self.foot_velocities = (feet - self.feet) / self.dt
        self.foot_velocities[restarted] = 0  # Their last places are from another episode.
        self.feet = feet
        self.foot_heights = self._heights_of_soles(feet)
        self.contacts = self.foot_heights < CONTACT_HEIGHT * self.lift

        links = self.engine.links[:, self._high_joint_links]
        self.joint_heights = links[..., Z] - self.level_under(links)

    def _heights_of_soles(self, feet: Array) -> Array:
        """How far each sole is above the ground: [robots, feet] from the feet's centres, [robots, feet, 3]."""
        return feet[..., Z] - self.foot_radii - self.level_under(feet)

    def _find_high_joint_links(self) -> list[int]:
        """The scene's numbers for the links of the moved joints that are well above the ground in the pose."""
        links = set()
        for joint in self.joints:
            height = self.robot.anchor(joint)[Z] + self.stance.base_above_ground
            if height > self.height / ANKLE_DIVISOR:
                links.add(self.model.joint(joint).bodyid[0])
        return sorted(links)

    def _cycle(self) -> Array:
        return self.age * (self.dt * self.frequency) % 1

    def _are_told_to_move(self) -> Array:
        return np.abs(self.smooth_command).max(axis=1) > STILL

    def _random_commands(self, count: int) -> Array:
        return random_commands(self.commands, count, self.np_random, is_on_terrain=self.terrain is not None)


def _given_or(given: float | None, usual: float) -> float:
    return usual if given is None else given


def _foot_site(number: int) -> str:
    return f"foot {number}"
