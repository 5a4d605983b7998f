"""The whole controller in C is held, step by step, to its policy in the training task, and to the one in Python."""

import ctypes
import json
import shutil
import subprocess
from dataclasses import replace
from xml.sax.saxutils import quoteattr

import numpy as np
import pytest
from numpy.testing import assert_allclose

from ppo import load_policy
from ppo.envs import EnvSource, contract_of
from ppo.policy import Policy
from ppo.robots import OneArm, OneRiser, OneWalker
from ppo.spaces import Spaces
from ppo.storage.archive import save_archive
from ppo.tools.export import export
from ppo.tools.hardware.controller import Controller, Status
from ppo.tools.hardware.design import NoControllerError, read_design
from ppo.tools.hardware.rehearsal import FlatPolicy
from ppo.tools.hardware.rules import Sensors
from tests.robots.samples import BENT, written
from tests.runs import ROOT

pytestmark = pytest.mark.skipif(not shutil.which("gcc"), reason="needs gcc")
STRICT = "-std=c99 -O1 -Wall -Wextra -Wpedantic -Wconversion -Wdouble-promotion -Wshadow -Werror"
CORTEX = "arm-none-eabi-gcc -mcpu=cortex-m4 -mthumb -mfloat-abi=hard -mfpu=fpv4-sp-d16"
LEVEL = np.array([0, 0, 1.0])
DOGS_POSE = np.repeat([0.6, -1.2], 4)
DOGS_LIMITS = np.repeat([[-2.5, -2.5], [2.5, 0]], 4, axis=1)
NEVER_TIPPED = {"tipped": 3.15}
"""A random policy soon falls, and would cut the controller out."""
FALSE_READINGS = ("noise", "imu", "zeros")
"""The randomisations after which the policy in training sees other values than MuJoCo's own."""

ODD_NAMES = ['a"); */ ??/ $dt policy_act \\', "a b", "a_b", "\u8098", "finger"]
ARM = """<mujoco><worldbody><body name="base" pos="0.1 0 0.2" euler="0 0 30"><geom size="0.03"/>
<body name="one" pos="0 0 0.1"><joint name={} axis="0 0 1"/><geom size="0.03"/>
<body name="two" pos="0 0.05 0.2" euler="20 0 0"><joint name={} axis="0 1 0" pos="0.02 0 0" range="-60 100"/>
<joint name={} axis="1 0 1" range="-50 50"/><geom size="0.03" pos="0 0 0.1"/>
<body name="three" pos="0.2 0 0.1"><joint name={} type="slide" axis="1 0 0" range="0 0.2"/><geom size="0.03"/>
<site name="tip" pos="0.1 0.02 0"/>
<body name="jaw" pos="0.1 0 0"><joint name={} range="10 40"/><geom size="0.02"/></body>
</body></body></body></body></worldbody></mujoco>""".format(*map(quoteattr, ODD_NAMES))


class InC:
    """A compiled controller, with the members of the one in Python."""

    def __init__(self, folder, joints, prefix="policy"):
        sources = [f"{prefix}.c", f"{prefix}.controller.c"]
        linking = ["-shared", "-fPIC", "-Wl,--no-undefined", "-o", "all.so"]  # With no -lm.
        subprocess.run(["gcc", *STRICT.split(), *linking, *sources], cwd=folder, check=True)
        if shutil.which("arm-none-eabi-gcc"):
            subprocess.run([*CORTEX.split(), *STRICT.split(), "-c", sources[1]], cwd=folder, check=True)
        library = ctypes.CDLL(str(folder / "all.so"))
        self._library = library
        self._prefix = prefix
        self.joint = library[f"{prefix}_joint"]
        self._start = library[f"{prefix}_controller_start"]
        self._step = library[f"{prefix}_controller_step"]
        self._state = ctypes.create_string_buffer(b"\xff" * 10_000)
        self._motors = np.zeros((5, joints), "f")  # Only a robot with wheels has the last.
        self.targets, self.stiffness, self.damping, self.torque, self.speeds = self._motors

    def start(self, ease_seconds=0.0):
        self._start(self._state, ctypes.c_float(ease_seconds))

    def call(self, function):
        """What a function of the controller alone returns."""
        return self._library[f"{self._prefix}_{function}"](self._state)

    def step(self, sensors, goal):
        arrays = [np.concatenate(sensors, dtype="f"), np.array(goal, "f"), self._motors]
        return Status(self._step(self._state, *(array.ctypes for array in arrays)))


def random_policy(env, env_id, kwargs, frames=1, strength=1.0, **wrapping):
    """A linear policy with the contract that training would give it."""
    spaces = Spaces(env.observation_space, env.action_space, critic_only=["truth"])
    width = frames * spaces.for_actor.observations.size
    kernel = strength * np.random.default_rng(0).normal(size=(width, env.action_space.shape[0])) / width**0.5
    standardise = {"kind": "standardise", "mean": np.zeros(width, "f"), "inverse_std": np.ones(width, "f"), "limit": 10}
    layers = [standardise, {"kind": "dense", "kernel": kernel.astype("f"), "bias": np.zeros(kernel.shape[1], "f")}]
    policy = Policy(spaces, layers, np.zeros(kernel.shape[1], "f"), frames)
    contract = contract_of(EnvSource.find(env_id, kwargs, None)).seen_by(spaces)
    policy.contract = replace(contract, wrapping=replace(contract.wrapping, **wrapping))
    return policy


def exported(policy, folder, name="policy.c", **options):
    save_archive(folder / "policy.npz", "policy", policy.snapshot())
    return export(folder / "policy.npz", "c", folder / name, **options)


def sensors_of(env, names):
    """The readings of a real robot, taken from MuJoCo's own arrays by the joints' names."""
    data = env.data
    return Sensors(
        angles=np.array([data.joint(name).qpos[0] for name in names]),
        speeds=np.array([data.joint(name).qvel[0] for name in names]),
        turning=data.qvel[3:6].copy(),
        up=up_of(data.qpos[3:7]) if isinstance(env, OneWalker) else LEVEL,
    )


def up_of(quaternion):
    w, x, y, z = quaternion
    return np.array([2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)])


class Dog:
    """A dog with a random policy: its training task, and its controller in C and in Python."""

    def __init__(self, folder, **settings):
        kwargs = {"model": written(folder), "stand": BENT, "commands": [0.6, 0.3, 1]} | settings
        self.env = OneWalker(**kwargs | {"randomise": dict.fromkeys(FALSE_READINGS, False)})
        self.policy = random_policy(self.env, "ppo.robots:Walk-v0", kwargs)
        exported(self.policy, folder)
        self.document = json.loads((folder / "policy.controller.json").read_text())
        self._in_c = InC(folder, joints=8)

    def controllers(self, ease_seconds=0.0):
        """The one in C and the one in Python, each just started."""
        self._in_c.start(ease_seconds)
        network = FlatPolicy(Policy.from_snapshot(self.policy.snapshot()))
        return self._in_c, Controller(read_design(self.document), network, ease_seconds)


@pytest.fixture(scope="module")
def dog(tmp_path_factory):
    return Dog(tmp_path_factory.mktemp("dog"))


def at_rest(**changes):
    return Sensors(DOGS_POSE, np.zeros(8), np.zeros(3), LEVEL)._replace(**changes)


def hold_to_the_training_task(dog, unread=None):
    """Walk, stand and walk again, from a start that is off the pose. Returns the task's targets, [steps, joints]."""
    env = dog.env
    names = dog.document["joints"]
    controllers = dog.controllers()
    env.reset(seed=0, options={"command": [0, 0, 0]})
    all_targets = []
    for command in np.repeat([[0.5, -0.2, 0.7], [0.04, 0, 0], [-0.6, 0.1, -1]], [40, 6, 14], axis=0):
        env.task.command[:] = command
        env.task.sense(np.arange(0))
        sensors = sensors_of(env, names)._replace(**unread or {})
        env.step(dog.policy.act({"sensors": env.task._observe()["sensors"][0]}))
        all_targets.append(env.task.targets[0].copy())
        for controller in controllers:
            assert controller.step(sensors, command) is Status.RUNNING
            assert_allclose(controller.targets, all_targets[-1].clip(*DOGS_LIMITS), atol=2e-5)
    return np.array(all_targets)


def test_a_guided_walkers_targets_are_those_of_its_policy_in_the_training_task(tmp_path):
    dog = Dog(tmp_path, endings=NEVER_TIPPED)
    assert 0 < dog.document["following"] < 1
    assert all(np.any(dog.document["guide"][part]) for part in ("lift", "bear", "stride"))
    hold_to_the_training_task(dog)
    assert_allclose(dog.controllers()[0].stiffness, dog.document["stiffness"], rtol=1e-6)


def test_a_walker_with_no_joint_sensors_needs_no_readings_of_them_and_keeps_its_margin(tmp_path):
    settings = {"motor": "mg996r", "torque": 30, "speed": 15, "rate": 40, "margin": 0.5, "action_scale": 2}
    blind = Dog(tmp_path, **settings, endings=NEVER_TIPPED)
    unread = {"angles": np.full(8, np.nan), "speeds": np.full(8, np.inf)}
    knees = hold_to_the_training_task(blind, unread)[:, 4:]
    assert knees.max() == pytest.approx(-0.5) or knees.min() == pytest.approx(-2)
    assert "#define POLICY_READS_ANGLES 0" in (tmp_path / "policy.controller.h").read_text()

    for controller in blind.controllers(ease_seconds=0.1):
        assert controller.step(at_rest(**unread), np.zeros(3)) is Status.EASING
        assert_allclose(controller.targets, DOGS_POSE, atol=1e-6)


def test_a_walker_that_trained_with_no_margin_is_sent_no_target_past_a_limit(tmp_path):
    dog = Dog(tmp_path, margin=False, action_scale=2, guide=0.5, endings=NEVER_TIPPED)
    knees = hold_to_the_training_task(dog)[:, 4:]
    assert knees.max() > 0 or knees.min() < -2.5


@pytest.mark.parametrize(("frames", "hold"), [(1, 1), (2, 3)])
def test_an_arms_targets_are_those_of_its_policy_in_the_training_task(frames, hold, tmp_path):
    order = [ODD_NAMES[number] for number in (2, 0, 3, 1)]
    kwargs = {"model": written(tmp_path, ARM, "arm.xml"), "hand": "tip", "joints": order, "randomise": False}
    env = OneArm(**kwargs)
    policy = random_policy(env, "ppo.robots:Reach-v0", kwargs, frames, hold=hold)
    exported(policy, tmp_path, "my_arm.c")
    in_c = InC(tmp_path, joints=5, prefix="my_arm")
    in_c.start()
    network = FlatPolicy(Policy.from_snapshot(policy.snapshot()))
    in_python = Controller(read_design(policy.contract.controller, hold), network)

    names = [*order, "finger"]
    assert [in_c.joint(name.encode()) for name in [*names, "a", "fingers"]] == [0, 1, 2, 3, 4, -1, -1]
    target = np.array([0.2, 0.3, 0.6])
    env.reset(seed=0, options={"target": target})
    for step in range(90):
        # The task's hand is one substep old. A controller's follows from the angles, so the task is brought up to date.
        env.task.engine.locate(np.arange(1))
        env.task.sense(np.arange(0))
        if step % hold == 0:
            action = policy.act({"sensors": env.task._observe()["sensors"][0]})
        sensors = sensors_of(env, names)
        env.step(action)
        for controller in (in_c, in_python):
            assert controller.step(sensors, target) is Status.RUNNING
            assert_allclose(controller.targets, env.data.ctrl, atol=1e-4)

    # An arm that cuts out must not drop.
    held = in_c.targets.copy()
    assert in_c.step(sensors, 1000 * target) is in_python.step(sensors, 1000 * target) is Status.BAD_READING
    assert_allclose(in_c.targets, held)
    assert in_c.stiffness.all()
    in_c.start()
    assert in_c.step(sensors, 1000 * target) is Status.BAD_READING
    assert not in_c.stiffness.any()


def test_it_eases_from_where_the_joints_are_into_the_pose(dog):
    pose = DOGS_POSE
    crouched = at_rest(angles=pose - 0.4)
    for controller in dog.controllers(ease_seconds=0.08):
        for share in (5 / 32, 1 / 2, 27 / 32, 1):  # 3 t^2 - 2 t^3, at each quarter.
            assert controller.step(crouched, np.zeros(3)) is Status.EASING
            assert_allclose(controller.targets, pose - 0.4 + 0.4 * share, atol=1e-6)
        assert controller.step(crouched, np.zeros(3)) is Status.RUNNING


def with_one(value, among):
    values = np.array(among, float)
    values[-1] = value
    return values


def test_a_fall_or_a_bad_reading_cuts_it_out_until_it_is_started_again(dog):
    sound = at_rest()
    stand = np.zeros(3)
    cases = [(sound._replace(up=np.array([np.sin(1.05), 0, np.cos(1.05)])), stand, Status.FELL)]
    for bad in (np.nan, np.inf, -np.inf, 2000):
        cases.append((sound, with_one(bad, stand), Status.BAD_READING))
        for field, values in list(sound._asdict().items())[:4]:
            cases.append((sound._replace(**{field: with_one(bad, values)}), stand, Status.BAD_READING))
    cases.append((sound._replace(up=9.81 * LEVEL), stand, Status.BAD_READING))
    cases.append((sound._replace(up=0 * LEVEL), stand, Status.BAD_READING))
    cases.append((sound._replace(angles=np.degrees(sound.angles)), stand, Status.BAD_READING))

    leaning = sound._replace(up=np.array([np.sin(0.95), 0, np.cos(0.95)]))
    for sensors, command, status in cases:
        controllers = dog.controllers()
        for controller in controllers:
            assert controller.step(leaning, stand) is Status.RUNNING
            before = controller.targets.copy()
            assert controller.step(sensors, command) is status
            assert controller.step(sound, stand) is status
            assert_allclose(controller.targets, before)
        assert not controllers[0].stiffness.any()
        assert controllers[0].damping.all()


def test_a_command_is_clipped_to_the_range_that_was_trained(dog):
    targets = []
    for command in ([0.6, -0.3, 1], [3, -3, 3]):
        for controller in dog.controllers():
            controller.step(at_rest(), np.array(command, float))
            targets.append(controller.targets.copy())
    assert_allclose(targets, [targets[0]] * 4, atol=1e-5)


def test_targets_keep_their_margin_from_the_limits_and_a_nan_from_the_network_cuts_out(tmp_path):
    kwargs = {"model": written(tmp_path), "stand": BENT, "action_scale": 5, "smoothing": 0, "margin": 0.1}
    policy = random_policy(OneWalker(**kwargs), "ppo.robots:Walk-v0", kwargs)
    exported(policy, tmp_path)
    # A network that gives the robot's turning about x as every action, and 0 / 0 if that is 0.
    stand_in = "for (int i = 0; i < 8; i++) action[i] = seen[0] * seen[0] / seen[0];"
    (tmp_path / "policy.c").write_text(f"void policy_act(const float *seen, float *action) {{ {stand_in} }}\n")
    in_c = InC(tmp_path, joints=8)
    in_c.start()
    pose = np.repeat([0.6, -1.2], 4)
    for turning, limits in ((1, [2.4, -0.1]), (-1, [-2.4, -2.4])):
        in_c.step(Sensors(pose, np.zeros(8), np.array([turning, 0, 0]), LEVEL), np.zeros(3))
        assert_allclose(in_c.targets, np.repeat(limits, 4), rtol=1e-6)
    assert in_c.step(Sensors(pose, np.zeros(8), np.zeros(3), LEVEL), np.zeros(3)) is Status.BAD_ACTION


def test_the_json_has_the_imus_frame_and_the_trained_ranges(tmp_path):
    kwargs = {"model": written(tmp_path), "stand": BENT, "randomise": {"gains": [0.7, 1.2], "noise": 2}}
    kwargs["observations"] = {"joint_speeds": {"noise": 0.3}}
    exported(random_policy(OneWalker(**kwargs), "ppo.robots:Walk-v0", kwargs), tmp_path)
    document = json.loads((tmp_path / "policy.controller.json").read_text())
    assert document["format version"] == 2
    assert document["imu"]["link"] == "trunk"
    assert document["trained ranges"]["gains"] == [0.7, 1.2]
    assert document["trained ranges"]["noise"]["joint_speeds"] == 0.6
    assert document["joint ranges"]["knee_fl"]["low"] == -2.5


def test_the_manual_explains_every_entry_of_the_json(dog, tmp_path):
    arm = OneArm(model=written(tmp_path, ARM, "arm.xml"), hand="tip").ppo_controller()
    manual = (ROOT / "docs" / "hardware.md").read_text()
    del arm["arguments"]  # An export leaves them out.
    riser = OneRiser(model=written(tmp_path), stand=BENT).ppo_controller()
    del riser["arguments"]
    assert not [entry for entry in dog.document | arm | riser if f"`{entry}`" not in manual]


def test_a_document_of_a_later_format_gets_no_controller(dog):
    with pytest.raises(NoControllerError, match="Upgrade ppo"):
        read_design(dog.document | {"format version": 3})


def test_a_policy_of_the_first_format_keeps_its_rule_with_no_guide_smoothing_or_margin(dog, tmp_path):
    newer = (
        "guide",
        "following",
        "following at rest",
        "command following",
        "target limits",
        "speed",
        "backlash",
        "guessed",
    )
    document = {name: entry for name, entry in dog.document.items() if name not in newer}
    document |= {"format version": 1, "action_scale": [20] * 8}
    policy = Policy.from_snapshot(dog.policy.snapshot())
    policy.contract = replace(dog.policy.contract, controller=document)
    exported(policy, tmp_path)
    assert json.loads((tmp_path / "policy.controller.json").read_text()) == document

    command = np.array([0.5, -0.2, 0.7])
    first_seen = np.concatenate([np.zeros(3), LEVEL, command, [0, 1], np.zeros(24)], dtype="f")
    wanted = DOGS_POSE + 20 * policy.act({"sensors": first_seen})
    expected = wanted.clip(*DOGS_LIMITS)
    assert 0 < (expected == wanted).sum() < 8
    in_c = InC(tmp_path, joints=8)
    in_c.start()
    for controller in (in_c, Controller(read_design(document), FlatPolicy(policy))):
        controller.step(at_rest(), command)
        assert_allclose(controller.targets, expected, atol=1e-4)


@pytest.mark.parametrize("name", ["up", "mine"])
def test_an_observation_of_the_users_own_gets_the_network_alone_and_the_reason(name, tmp_path):
    code = written(tmp_path, "def down(robots):\n    return -robots.up\n", "own.py")
    kwargs = {"model": written(tmp_path), "stand": BENT, "observations": {name: f"{code}:down"}}
    done = exported(random_policy(OneWalker(**kwargs), "ppo.robots:Walk-v0", kwargs), tmp_path)
    assert [file.name for file in done.files] == ["policy.c", "policy.h", "policy.controller.json"]
    assert f'the observation "{name}" is a Python function of your own' in done.notes[-1]


def test_an_older_runs_json_stays_as_it_was_stored_and_it_gets_a_controller(tmp_path):
    run = ROOT / "tests" / "data" / "format-3-robot"
    export(run, "c", tmp_path / "policy.c")
    document = json.loads((tmp_path / "policy.controller.json").read_text())
    assert document == load_policy(run).contract.controller | {"hold": 2, "rate": 25, "dt": 0.04}
    assert "#define HOLD 2 " in (tmp_path / "policy.controller.c").read_text()


def test_an_older_policy_alone_gets_the_network_alone_and_a_warning_of_an_earlier_controller(tmp_path):
    (tmp_path / "policy.controller.c").touch()
    policy = load_policy(ROOT / "tests" / "data" / "format-3-robot")
    del policy.contract.controller["task"]
    reason, warning = exported(policy, tmp_path).notes[-2:]
    assert "Name its run's folder" in reason
    assert "is from an earlier export" in warning
