"""Training longer is one command, and a resume changes what it is told to, or nothing."""

import json
import random

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from ppo import Agent, InputError, RunError, load_policy
from ppo.config import Schedule
from ppo.run.planning import prepare_resume
from ppo.tools.runs import list_runs
from tests.runs import TINY, agent, in_file, log, toy, train

HOVER = """
import gymnasium
import numpy as np

COST = 0


class Hover(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Box(-1, 1, (1,))

    def __init__(self, cost=0.0, breaks=False):
        self.cost, self.breaks, self.wind = cost, breaks, 0.0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return np.zeros(1, "f"), {}

    def step(self, action):
        assert not self.breaks
        return np.zeros(1, "f"), -self.cost - COST, True, False, {"wind": self.wind}
"""


def resume(run, changes, **options):
    resumed = Agent.resume(run, changes=changes, eager=True, quiet=True, **options)
    resumed.train()
    return resumed


def hover(tmp_path, **params):
    (tmp_path / "hover.py").write_text(HOVER)
    settings = {"ENV_ID": f"{tmp_path}/hover.py:Hover", "NUM_ITERATIONS": 2, "EVAL_EVERY": 2, "EVAL_EPISODES": 1}
    return train(tmp_path, **TINY | settings | params).run_dir


def test_a_longer_run_takes_the_rates_and_the_noise_of_one_that_was_always_that_long(tmp_path):
    run = hover(tmp_path, NUM_ITERATIONS=None, TOTAL_STEPS=48, ACTOR_LR=[0.6, 0], LOG_STD=[0, -3])
    assert_allclose(load_policy(run).log_std, -3)
    resume(run, {"TOTAL_STEPS": 144})
    assert_allclose(log(run, "loss").actor_lr, [0.6, 0.3, 0.4, 0.3, 0.2, 0.1])
    assert_allclose(log(run, "loss").entropy - np.log(2 * np.pi * np.e) / 2, [0, -1.5, -1, -1.5, -2, -2.5], atol=1e-5)


def test_a_longer_run_does_not_make_its_task_easier_again(tmp_path):
    run = hover(tmp_path, CURRICULUM={"wind": [0, 2]})
    resume(run, {"NUM_ITERATIONS": 4})
    assert list(log(run, "task")["curriculum/wind"]) == [0, 1, 2, 2]


def test_a_rate_that_is_typed_on_a_resume_applies_though_it_equals_the_first(run):
    plan = prepare_resume(run, None, None, {"ACTOR_LR": [5e-4, 0], "NUM_ITERATIONS": 16}, print).plan
    assert plan.config.actor_lr == Schedule(5e-4, 0)
    assert plan.config.rates_at(2048, 8).actor_lr == 2.5e-4


@pytest.mark.slow
@pytest.mark.long
def test_resuming_a_finished_run_prints_the_command_that_makes_it_longer(script, run):
    assert f"{run} --resume --set NUM_ITERATIONS=16\n" in script("train.py", run, "--resume", "--quiet").stdout


def test_a_run_that_stopped_at_its_threshold_learns_again_when_given_more_steps(tmp_path):
    run = hover(tmp_path, SCORE_THRESHOLD=-1, PLOT_INTERVAL=5)
    assert (len(log(run, "loss")), list_runs(run)[0]["state"]) == (1, "finished")
    assert resume(run, {"NUM_ITERATIONS": 3}).statistics["iterations"] == 3


def test_a_huge_budget_has_a_best_policy_after_ten_iterations(tmp_path):
    (tmp_path / "hover.py").write_text(HOVER)
    params = {"ENV_ID": f"{tmp_path}/hover.py:Hover", "NUM_ITERATIONS": 100_000, "SCORE_THRESHOLD": 1, "NUM_WORKERS": 0}
    params |= {"EPISODE_STEPS": 2, "NUM_TRAIN_EPOCHS": 1, "ACTOR_HU": [], "CRITIC_HU": [], "ISOLATE_ENVS": False}
    made = Agent(params, train_history_path=tmp_path, eager=True, quiet=True)
    made.train(lambda statistics: statistics["iterations"] == 31)
    assert list(log(made.run_dir, "eval").iteration) == [10, 20]
    assert (made.run_dir / "best_policy.npz").exists()


def test_a_run_that_was_stopped_with_high_scores_on_an_easy_level_is_not_called_finished(tmp_path):
    (tmp_path / "hover.py").write_text(HOVER)
    params = {"SCORE_THRESHOLD": -1, "PLOT_INTERVAL": 5, "CURRICULUM": {"wind": [0, 1]}}
    made = agent(tmp_path, ENV_ID=f"{tmp_path}/hover.py:Hover", **TINY | params)
    made.train(lambda _: True)
    assert list_runs(made.run_dir)[0]["state"] == "stopped"


def test_schedules_end_with_a_run_whose_agents_leave_early(tmp_path):
    params = {"ENV_ID": in_file("group", "Shifts"), "EPISODE_STEPS": 60, "NUM_ENVS": 3, "ACTOR_LR": [0.004, 0]}
    made = train(tmp_path, **TINY | params)
    assert made.statistics["steps"] < 0.9 * 4 * 60
    assert_allclose(log(made.run_dir, "loss").actor_lr, [0.004, 0.003, 0.002, 0.001])


def test_the_best_policy_is_the_present_tasks_and_the_old_one_is_kept(tmp_path):
    run = hover(tmp_path, KEEP_CHECKPOINTS=2, SAVE_EVERY=1)
    old_best = load_policy(run, "best").snapshot()["layers"][-1]["kernel"]
    resumed = resume(run, {"ENV_KWARGS": {"cost": 1}, "NUM_ITERATIONS": 6})
    assert (resumed.get_state()["best"]["iteration"], resumed.get_state()["best"]["mean"]) == (6, -1)
    assert_array_equal(load_policy(run, "2").snapshot()["layers"][-1]["kernel"], old_best)


@pytest.mark.parametrize(("edit", "former"), [("COST = 1", [2]), ("COST = 0  # Only a comment.", [])])
def test_the_best_policy_is_found_anew_only_if_an_edit_has_changed_the_task(edit, former, tmp_path):
    run = hover(tmp_path)
    (tmp_path / "edited").mkdir()  # This process has imported the first file for good.
    (tmp_path / "edited" / "hover.py").write_text(HOVER.replace("COST = 0", edit))
    resumed = resume(run, {"ENV_ID": f"{tmp_path}/edited/hover.py:Hover", "NUM_ITERATIONS": 3})
    assert resumed.get_state()["former_bests"] == former


def test_a_resume_that_fails_changes_nothing(tmp_path):
    run = hover(tmp_path)
    (tmp_path / "hover.py").write_text(HOVER + "\n# Edited.\n")

    def contents():
        files = (path for path in run.rglob("*") if path.is_file() and path.name != "train.log")
        return {path: path.read_bytes() for path in files if "tensorboard" not in path.parts}

    before = contents()
    with pytest.raises(RunError, match="The run is as it was"):
        resume(run, {"ENV_KWARGS.breaks": True, "NUM_ITERATIONS": 3})
    assert contents() == before


def test_a_resume_notices_another_mujoco(run):
    record = json.loads((run / "run_config.json").read_text())
    record["library versions"]["mujoco"] = record["library versions"]["mujoco"].replace(".", "9.")
    (run / "run_config.json").write_text(json.dumps(record))
    assert any("mujoco was" in note for note in prepare_resume(run, None, None, {}, print).plan.notes)


def test_training_leaves_the_callers_generators_alone():
    def draws(between):
        random.seed(5)
        np.random.seed(5)  # noqa: NPY002
        drawn = []
        between(lambda *_: drawn.append((random.random(), np.random.random())))  # noqa: NPY002
        return [*drawn, (random.random(), np.random.random())]  # noqa: NPY002

    made = agent(ENV_ID=toy("Constant"), **TINY | {"NUM_ITERATIONS": 1})
    assert draws(made.train) == draws(lambda draw: draw())


def test_a_run_from_python_is_not_resumed_on_another_task_of_the_same_name(tmp_path):
    import gymnasium

    run = train(tmp_path, lambda: gymnasium.make("Pendulum-v1", g=2.0), **TINY | {"NUM_ITERATIONS": 1}).run_dir
    with pytest.raises(InputError, match=r"its arguments would be \{\}, not \{'g': 2.0\}"):
        Agent.resume(run)
    assert Agent.resume(run, changes={"ENV_KWARGS.g": 2.0}).config.env_kwargs == {"g": 2.0}
