"""A task of one's own: the example that pushes a cube, and one for legs that has only what it must."""

import ast
import json
import re

import gymnasium
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_equal

from ppo import Agent, InputError
from ppo.envs.finding.lookup import look_up
from ppo.run.planning import make_plan
from ppo.tools.export import export
from ppo.tools.hardware.command import rehearse
from tests.robots.samples import BENT, written
from tests.runs import ROOT, log

PUSH = ROOT / "examples" / "push.py"
KUKA = {"model": "kuka_iiwa/model.urdf"}
CROUCH = """
from ppo.robots import *

class CrouchSettings(LeggedSettings):
    share: float = 0.5

def low(robots):
    return -abs(robots.base_height - robots.settings.share * 0.35)

class Crouch(LeggedTask):
    settings_class = CrouchSettings
    episode_steps = 20
    usual_terms = Terms(observations=by_name(Observation(floating_terms.up)), rewards=by_name(Reward(low)))

    def recipe(self):
        return super().recipe() | {"GAMMA": 0.9}

    def report(self):
        return Report({}, is_success=self.tilt < 0.1)

class OneCroucher(OwnRobot):
    task_class = Crouch

register_task("Crouch-v0", OneCroucher)
"""


def test_the_example_imports_only_names_that_the_manual_has():
    manual = (ROOT / "docs" / "own-robot-task.md").read_text()
    imports = [node for node in ast.parse(PUSH.read_text()).body if isinstance(node, ast.ImportFrom)]
    (ours,) = (node for node in imports if node.module.startswith("ppo"))
    assert ours.module == "ppo.robots"
    assert not [name.name for name in ours.names if not re.search(rf"\b{name.name}\b", manual)]


def test_a_legged_task_stands_on_the_ground_and_brings_its_settings_and_params(tmp_path):
    env_id = written(tmp_path, CROUCH, "crouch.py") + ":Crouch-v0"
    kwargs = {"model": written(tmp_path), "stand": BENT, "share": 0.8, "stiffness": 200}
    plan = make_plan({"ENV_ID": env_id, "ENV_KWARGS": kwargs})
    assert plan.batching.stand_in
    assert (plan.config.gamma, plan.config.num_envs) == (0.9, 256)

    env = gymnasium.make("Crouch-v0", **kwargs)
    env.reset(seed=0)
    for _ in range(20):
        _, reward, _, truncated, info = env.step(np.zeros(8))
    assert (truncated, info["is_success"]) == (True, True)
    assert reward == pytest.approx(-0.2 * 0.35, abs=0.01)
    env.step(np.full(8, 0.5))
    assert_allclose(env.unwrapped.task.targets[0], np.repeat([0.8, -1.0], 4))


@pytest.mark.pybullet
def test_the_cube_rests_on_the_table_and_slides_to_a_stop():
    look_up(f"{PUSH}:Push-v0")
    env = gymnasium.make("Push-v0", model="kuka_iiwa/model.urdf", randomise={"friction": [0.25, 0.25]}).unwrapped
    env.reset(seed=0)
    start = env.task.cube[0].copy()
    env.task.engine.qvel[0, env.task.cube_columns.velocity] = (0, 1, 0)
    for _ in range(20):
        env.step(np.zeros(7))
    assert_allclose(env.task.cube[0] - start, [0, 1 / (2 * 0.25 * 9.81), 0], atol=0.015)


@pytest.mark.pybullet
@pytest.mark.slow
def test_the_example_gets_logs_an_exact_resume_and_an_export(tmp_path):
    small = {"NUM_ENVS": 4, "EPISODE_STEPS": 48, "MINIBATCH_SIZE": 48, "NUM_TRAIN_EPOCHS": 1, "NUM_ITERATIONS": 3}
    small |= {"MAX_EPISODE_STEPS": 15, "EVAL_EVERY": 0, "SEED": 1, "ACTOR_HU": [8], "CRITIC_HU": [8]}
    folders = []
    for name, stop_at in (("whole", None), ("broken", 1)):
        plan = make_plan(PUSH.with_suffix(".yaml"), changes=small | {"EXP_NAME": name})
        agent = Agent(plan, train_history_path=tmp_path, eager=True, quiet=True)
        agent.train(lambda statistics, stop_at=stop_at: statistics["iterations"] == stop_at)
        folders.append(agent.run_dir)
    whole, broken = folders
    Agent.resume(broken, eager=True, quiet=True).train()
    assert_equal(dict(np.load(broken / "policy.npz")), dict(np.load(whole / "policy.npz")))
    assert (log(whole, "task")["reward/near"] > 0).all()

    notes = export(whole, "c", tmp_path / "push.c").notes
    assert "the network alone" in " ".join(notes)
    document = json.loads((tmp_path / "push.controller.json").read_text())
    assert document["observation"][0]["meaning"].startswith("From the cube to its goal")
    assert document["lead"] == 0.25
    with pytest.raises(InputError, match="is your own"):
        rehearse(whole, episodes=1)


MISTAKES = [
    ('remembered = ("goal",)', "remembered = ()", "does not go on from its saved state"),
    ('remembered = ("goal",)', 'remembered = ("gaol",)', '"gaol", which is no array'),
    ("def report(", "def repot(", "has no method report"),
    ('{"distance": self.distance}', '{"cube": self.cube}', '"cube, in the Report" returned an array of shape'),
    ("cube.explicitinertial = True", "", 'the body "cube" has no inertia'),
    ("Reward(near, weight", "Reward(ready, weight", 'two terms are both named "ready"'),
    ('"Push-v0", OnePusher', '"Push-v0", Push', "takes a subclass of OwnRobot"),
    ("usual_terms = ", "terms = ", "has no usual_terms"),
]


def changed_example(folder, old, new):
    """The `ENV_ID` of a copy of the example with one change, under an id of its own."""
    text = PUSH.read_text()
    assert text.count(old) == 1
    name = f"Push{abs(hash(folder))}-v0"
    return written(folder, text.replace(old, new).replace("Push-v0", name), "push.py") + f":{name}"


@pytest.mark.pybullet
@pytest.mark.parametrize(("old", "new", "message"), MISTAKES)
def test_a_mistake_in_the_file_is_named_before_training(old, new, message, tmp_path):
    with pytest.raises(InputError, match=message):
        make_plan({"ENV_ID": changed_example(tmp_path, old, new), "ENV_KWARGS": KUKA})


@pytest.mark.pybullet
def test_an_arm_starts_where_the_task_has_put_it_and_a_cube_needs_collisions(tmp_path):
    placing = "self.goal[rows] = "
    env_id = changed_example(tmp_path, placing, f"self.engine.qpos[rows, 0] = 1; {placing}")
    name = look_up(env_id).maker.id
    env = gymnasium.make(name, **KUKA).unwrapped
    env.reset(seed=0)
    assert env.task.targets[0, 0] == 1
    assert env.model.body("cube").ipos.tolist() == [0, 0, 0]
    with pytest.raises(InputError, match="would fall through the ground"):
        gymnasium.make(name, **KUKA, collisions=False)
