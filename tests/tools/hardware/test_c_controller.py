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
from ppo.robots import OneArm, OneWalker
from ppo.spaces import Spaces
from ppo.storage.archive import save_archive
from ppo.tools.export import export
from ppo.tools.hardware.controller import Controller, Sensors, Status
from ppo.tools.hardware.design import read_design
from ppo.tools.hardware.rehearsal import FlatPolicy
from tests.robots.samples import A1, BENT, written
from tests.runs import ROOT

pytestmark = pytest.mark.skipif(not shutil.which("gcc"), reason="needs gcc")
STRICT = "-std=c99 -O1 -Wall -Wextra -Wpedantic -Wconversion -Wdouble-promotion -Wshadow -Werror"
CORTEX = "arm-none-eabi-gcc -mcpu=cortex-m4 -mthumb -mfloat-abi=hard -mfpu=fpv4-sp-d16"
SHIPPED = ROOT / "runs" / "Walk-v0" / "pretrained"
LEVEL = np.array([0, 0, 1.0])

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
        self.joint = library[f"{prefix}_joint"]
        self._start = library[f"{prefix}_controller_start"]
        self._step = library[f"{prefix}_controller_step"]
        self._state = ctypes.create_string_buffer(b"\xff" * 10_000)
        self._motors = np.zeros((4, joints), "f")
        self.targets, self.stiffness, self.damping, self.torque = self._motors

    def start(self, ease_seconds=0.0):
        self._start(self._state, ctypes.c_float(ease_seconds))

    def step(self, sensors, goal):
        arrays = [np.concatenate(sensors, dtype="f"), np.array(goal, "f"), self._motors]
        return Status(self._step(self._state, *(array.ctypes for array in arrays)))


def random_policy(env, env_id, kwargs, frames=1, **wrapping):
    """A linear policy with the contract that training would give it."""
    spaces = Spaces(env.observation_space, env.action_space, critic_only=["truth"])
    width = frames * spaces.for_actor.observations.size
    kernel = np.random.default_rng(0).normal(size=(width, env.action_space.shape[0])) / width**0.5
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


@pytest.fixture(scope="module")
def a1(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a1")
    export(SHIPPED, "c", folder / "policy.c")
    document = json.loads((folder / "policy.controller.json").read_text())
    return InC(folder, joints=12), document


def both(a1, ease_seconds=0.0):
    """The A1's controller in C and in Python, each just started."""
    in_c, document = a1
    in_c.start(ease_seconds)
    return in_c, Controller(read_design(document), FlatPolicy(load_policy(SHIPPED)), ease_seconds)


def at_rest(a1, **changes):
    return Sensors(np.array(a1[1]["pose"]), np.zeros(12), np.zeros(3), LEVEL)._replace(**changes)


def test_a_walkers_targets_are_those_of_its_policy_in_the_training_task(a1):
    env = OneWalker(randomise=False, **A1)
    policy = load_policy(SHIPPED)
    names = a1[1]["joints"]
    low, high = np.array([env.model.joint(name).range for name in names]).T
    for command, steps in (([0.7, -0.2, 0.5], 150), ([0.04, 0, 0], 5)):  # A buzz would magnify float32's rounding.
        controllers = both(a1)
        observation, _ = env.reset(seed=0, options={"command": command})
        for _ in range(steps):
            sensors = sensors_of(env, names)
            observation = env.step(policy.act({"sensors": observation["sensors"]}))[0]
            for controller in controllers:
                assert controller.step(sensors, np.array(command, float)) is Status.RUNNING
                assert_allclose(controller.targets, env.data.ctrl.clip(low, high), atol=2e-4)
    assert_allclose(controllers[0].stiffness, env.model.actuator_gainprm[:, 0], rtol=1e-6)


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


def test_it_eases_from_where_the_joints_are_into_the_pose(a1):
    pose = np.array(a1[1]["pose"])
    crouched = at_rest(a1, angles=pose - 0.4)
    for controller in both(a1, ease_seconds=0.08):
        for share in (5 / 32, 1 / 2, 27 / 32, 1):  # 3 t^2 - 2 t^3, at each quarter.
            assert controller.step(crouched, np.zeros(3)) is Status.EASING
            assert_allclose(controller.targets, pose - 0.4 + 0.4 * share, atol=1e-6)
        assert controller.step(crouched, np.zeros(3)) is Status.RUNNING


def with_one(value, among):
    values = np.array(among, float)
    values[-1] = value
    return values


def test_a_fall_or_a_bad_reading_cuts_it_out_until_it_is_started_again(a1):
    sound = at_rest(a1)
    stand = np.zeros(3)
    cases = [(sound._replace(up=np.array([np.sin(1.05), 0, np.cos(1.05)])), stand, Status.FELL)]
    for bad in (np.nan, np.inf, -np.inf, 2000):
        cases.append((sound, with_one(bad, stand), Status.BAD_READING))
        for field, values in sound._asdict().items():
            cases.append((sound._replace(**{field: with_one(bad, values)}), stand, Status.BAD_READING))
    cases.append((sound._replace(up=9.81 * LEVEL), stand, Status.BAD_READING))
    cases.append((sound._replace(up=0 * LEVEL), stand, Status.BAD_READING))
    cases.append((sound._replace(angles=np.degrees(sound.angles)), stand, Status.BAD_READING))

    leaning = sound._replace(up=np.array([np.sin(0.95), 0, np.cos(0.95)]))
    for sensors, command, status in cases:
        controllers = both(a1)
        for controller in controllers:
            assert controller.step(leaning, stand) is Status.RUNNING
            before = controller.targets.copy()
            assert controller.step(sensors, command) is status
            assert controller.step(sound, stand) is status
            assert_allclose(controller.targets, before)
        assert not controllers[0].stiffness.any()
        assert controllers[0].damping.all()


def test_a_command_is_clipped_to_the_range_that_was_trained(a1):
    targets = []
    for command in ([1, -0.5, 1], [3, -3, 3]):
        for controller in both(a1):
            controller.step(at_rest(a1), np.array(command, float))
            targets.append(controller.targets.copy())
    assert_allclose(targets, [targets[0]] * 4, atol=1e-5)


def test_targets_stay_within_the_limits_and_a_nan_from_the_network_cuts_out(tmp_path):
    kwargs = {"model": written(tmp_path), "stand": BENT, "action_scale": 5}
    policy = random_policy(OneWalker(**kwargs), "ppo.robots:Walk-v0", kwargs)
    exported(policy, tmp_path)
    # A network that gives the robot's turning about x as every action, and 0 / 0 if that is 0.
    stand_in = "for (int i = 0; i < 8; i++) action[i] = seen[0] * seen[0] / seen[0];"
    (tmp_path / "policy.c").write_text(f"void policy_act(const float *seen, float *action) {{ {stand_in} }}\n")
    in_c = InC(tmp_path, joints=8)
    in_c.start()
    pose = np.repeat([0.6, -1.2], 4)
    for turning, limits in ((1, [2.5, 0]), (-1, [-2.5, -2.5])):
        in_c.step(Sensors(pose, np.zeros(8), np.array([turning, 0, 0]), LEVEL), np.zeros(3))
        assert_allclose(in_c.targets, np.repeat(limits, 4))
    assert in_c.step(Sensors(pose, np.zeros(8), np.zeros(3), LEVEL), np.zeros(3)) is Status.BAD_ACTION


def test_the_json_has_the_imus_frame_and_the_trained_ranges(a1):
    document = a1[1]
    assert document["format version"] == 1
    assert document["imu"]["link"] in ("base", "trunk")
    assert document["trained ranges"]["gains"] == [0.85, 1.15]
    assert document["trained ranges"]["noise"]["joint_speeds"] == 0.5
    assert document["joint ranges"]["FR_hip_joint"]["high"] == pytest.approx(0.8029, abs=1e-4)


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
    reason, warning = exported(load_policy(ROOT / "tests" / "data" / "format-3-robot"), tmp_path).notes[-2:]
    assert "Name its run's folder" in reason
    assert "is from an earlier export" in warning
