"""A batch of walkers: their commands, their pushes, and the arrays that their terms read.

A term is a function that gives one reward, observation or ending. Each array has a row for each robot, and `rows` are
the numbers of some robots. The pose is the joints' angles at rest, and `lift` is how high a swinging foot should rise.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ppo.base import Array, InputError
from ppo.robots.anatomy import Robot, posed_robot
from ppo.robots.anatomy.rolling import stand_on_wheels
from ppo.robots.anatomy.stance import Stance, stand_up
from ppo.robots.engines import make_engine
from ppo.robots.geometry.vectors import X, Y, Z, lengths
from ppo.robots.scenes import Ground, add_site, ground
from ppo.robots.scenes.collisions import let_feet_touch_ground
from ppo.robots.task import Report, floating_terms
from ppo.robots.task.base import Remembering
from ppo.robots.task.floating import FloatingTask
from ppo.robots.task.overlay import chosen_observations
from ppo.robots.task.sensing import with_joints_as_sensed
from ppo.robots.task.settings import three_numbers
from ppo.robots.task.smoothing import share_in_a_step
from ppo.robots.walk import scan
from ppo.robots.walk.balance import Balancer, plan_balance, read_balance
from ppo.robots.walk.commands import STILL, TURN, random_commands
from ppo.robots.walk.gait import Gait
from ppo.robots.walk.keeping_on import USUAL_STEERING, Helm, Leaning, usual_plumb
from ppo.robots.walk.levels import Ladder
from ppo.robots.walk.plans import plan_for_legs, plan_for_wheels
from ppo.robots.walk.settings import WalkSettings
from ppo.robots.walk.terms import scan as scan_term
from ppo.robots.walk.terrain import highest_step, terrain_of
from ppo.robots.walk.terrain_terms import on_terrain, with_unseen_for_critic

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
    remembered = (
        *("command", "smooth_command", "is_steered", "push_speed", "feet"),
        *("drift", "_error_sums", "_roughness_met"),
    )

    def __init__(
        self, num_envs: int = 1, max_episode_steps: int | None = None, is_drawn: bool = False, **kwargs: Any
    ) -> None:
        settings = WalkSettings.read(kwargs)
        robot = posed_robot(settings, is_mobile=True, is_drawn=is_drawn)
        self.stance = stand_on_wheels(robot) if robot.wheels else stand_up(robot, settings.feet)
        self.foot_names = [robot.link_name(foot.link) for foot in self.stance.feet]
        self.land = terrain_of(settings, self.stance)
        """The terrain, or None on a plain floor."""
        self.is_all_terrain = settings.is_all_terrain
        dt = self.step_seconds(settings)
        if robot.wheels:
            plan = plan_for_wheels(robot, self.stance, settings, dt=dt)
        else:
            step_height = highest_step(settings, self.stance) if self.is_all_terrain else 0.0
            plan = plan_for_legs(robot, self.stance, settings, dt=dt, step_height=step_height)
        actuation, gait, self.guide, terms = plan
        self.is_wheel = actuation.joints.are_wheels
        """Whether each joint's target is a speed."""

        self.scan_points = np.array(settings.scan_points or scan.usual_scan_points(self.stance))
        if self.is_all_terrain:
            terms = on_terrain(terms, steps=not robot.wheels, sees_angles=actuation.reports_angles)
        self.usual_terms = with_unseen_for_critic(
            with_joints_as_sensed(terms, actuation, settings), settings, is_on_terrain=self.is_all_terrain
        )
        self.sees_scan = any(
            term.function is scan_term for term in chosen_observations(self.usual_terms, settings).values()
        )
        _refuse_idle_settings(settings, self.stance, sees_scan=self.sees_scan)

        self.following = share_in_a_step(dt, settings.smoothing)
        """The share of the way to what is wanted that a target goes in one step."""
        at_rest = 1 if self.stance.is_biped else SMOOTHING_AT_REST
        self.following_at_rest = share_in_a_step(dt, at_rest * settings.smoothing)
        """The same share while the command is to stand."""
        usual_smoothing = BIPED_COMMAND_SMOOTHING if self.stance.is_biped else 0.0
        self.command_smoothing = _given_or(settings.command_smoothing, usual_smoothing)
        self.command_following = share_in_a_step(dt, self.command_smoothing)
        """The share of the way to the command that `smooth_command` goes in one step."""

        self._fit_parts(num_envs, robot, gait, settings, dt)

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
            ground=self.land.ground if self.land else Ground(roughness=settings.roughness),
        )

    def _fit_parts(self, robots: int, robot: Robot, gait: Gait, settings: WalkSettings, dt: float) -> None:
        """Give the controller what it needs on two wheels, or on terrain. A walker on a floor needs none of these."""
        self.balancer: Balancer | None = None
        if robot.wheels and self.stance.is_biped:
            balance = read_balance(settings.balance) if settings.balance else plan_balance(robot, self.stance)
            self.balancer = Balancer(robots, balance, dt)

        plumb = 0 if robot.wheels else _given_or(settings.plumb, usual_plumb(gait) if self.is_all_terrain else 0)
        self.leaning = Leaning(robots, self.guide, plumb=plumb, frequency=gait.frequency, dt=dt) if plumb else None
        gain = _given_or(settings.steering, USUAL_STEERING if self.is_all_terrain else 0)
        self.helm = Helm(robots, gain=gain, top_turn=gait.commands[TURN], dt=dt) if gain else None
        self.ladder = Ladder(robots) if self.land else None

    def parts(self) -> dict[str, Remembering]:
        """Those that this robot has."""
        parts = {"balancer": self.balancer, "leaning": self.leaning, "helm": self.helm, "ladder": self.ladder}
        return {name: part for name, part in parts.items() if part}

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
        if self.ladder:
            self.ladder.begin_training()

    def level_under(self, points: Array) -> Array | float:
        """The ground's height under each point: [...] from [..., 2 or 3], or a plain 0 on a flat floor."""
        if self.land:
            return self.land.relief.level_under(points)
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
        for part in (self.balancer, self.leaning, self.helm):
            if part:
                part.clear(rows)

    def place(self, rows: Array, options: Mapping[str, Any]) -> None:
        """Set these robots on the ground, and give each a random command or the option "command"."""
        command = three_numbers(options, "command")
        positions = self.engine.qpos[:, self.base.position]
        if self._roughness:
            positions[rows, PLANAR] = self.np_random.uniform(-START_SPREAD, START_SPREAD, (len(rows), 2))
        if self.land and self.ladder:
            starts = self.land.starts(self.ladder.next_levels(rows, self.np_random), self.np_random)
            positions[rows, PLANAR] = starts.places
            self.engine.qpos[rows, self.base.orientation] = starts.orientations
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
            stride = self._rolling_command(is_moving) @ self.guide.stride
        else:
            stride = self.guide.offsets(self._cycle(), self.smooth_command) * is_moving
        if self.leaning:
            stride += self.leaning.offsets
        wanted = self.pose + stride + self.action_scale * action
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

    def _rolling_command(self, is_moving: Array) -> Array:
        """The command that the wheels' guide follows. A robot that balances cannot simply take up its speed."""
        command = self.smooth_command * is_moving
        if self.balancer:
            command[:, X] = self.balancer.speed + self.dt * self.balancer.acceleration / self.following
        return command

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
        if self.ladder:
            in_hips = self.dt / self.stance.hip_height
            asked = in_hips * lengths(self.smooth_command[:, PLANAR])
            self.ladder.judge(has_fallen=self.has_failed, asked=asked, missed=in_hips * self._error_sums)
            numbers["level"] = self.ladder.levels.astype(float)
        return Report(numbers, is_success)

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
        """Steer the command and take it through its filter, and bring the guide up to date."""
        command = self.helm.steered(self.command, np.vecdot(self.spin, self.up)) if self.helm else self.command
        share = self.command_following
        self.smooth_command = (1 - share) * self.smooth_command + share * command
        self.is_moving = self._are_told_to_move()
        if self.leaning:
            self.leaning.follow(floating_terms.up(self))
        if self.balancer:
            self.balancer.update(
                pitch=-floating_terms.up(self)[:, X],
                rate=floating_terms.turning(self)[:, Y],
                speed=self.guide.rolling_speed(self.targets),
                true_speed=self.guide.rolling_speed(self.speeds),
                wanted_speed=self.smooth_command[:, X],
            )

    def _sense_height(self) -> None:
        """Set `base_height`, which is that of the hips above the ground, and on terrain the lie of the land."""
        positions = self.engine.qpos[:, self.base.position]
        level: Array | float
        if self.is_all_terrain or self.land:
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
        return random_commands(self.commands, count, self.np_random, is_on_terrain=self.land is not None)


def _refuse_idle_settings(settings: WalkSettings, stance: Stance, sees_scan: bool) -> None:
    """Refuse a setting that would do nothing, since its user expects something else. A trained policy's are sound."""
    if isinstance(settings.guide, dict):
        return
    needs = {
        "scan_points": (sees_scan, "observations: {scan: true}"),
        "step_height": (settings.is_all_terrain or not settings.is_flat, "terrain"),
        "balance": (bool(stance.wheels) and stance.is_biped, "a robot on two wheels"),
        "feet": (not stance.wheels, "wheels: []"),
        "phases": (not stance.wheels, "wheels: []"),
    }
    for name, (is_used, need) in needs.items():
        if getattr(settings, name) is not None and not is_used:
            raise InputError(f"ENV_KWARGS.{name} does nothing without {need}. Add that, or leave it out.")


def _given_or(given: float | None, usual: float) -> float:
    return usual if given is None else given


def _foot_site(number: int) -> str:
    return f"foot {number}"
