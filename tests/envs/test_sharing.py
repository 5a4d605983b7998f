import json
import os
import threading

import gymnasium
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from ppo import Agent, InputError
from ppo.acting.episodes import EpisodeTracker
from ppo.envs import EnvSource
from ppo.envs.checking.sharing import find_sharing
from ppo.envs.making.copies import make_env
from ppo.run.planning import make_plan
from tests import sharing_toys
from tests.acting.policies import collected, fixed_policy
from tests.runs import SHORT, in_file, log, toy, train, weights

pytestmark = pytest.mark.slow

CHECKED = {"ISOLATE_ENVS": None, "NUM_ENVS": 3, "NUM_WORKERS": 0, "EPISODE_STEPS": 120}


def scores(plan, steps):
    rollout = collected(plan, fixed_policy(plan.spaces), steps)
    return [episode.score for _, episode in EpisodeTracker(plan.config.num_envs).add(rollout)]


@pytest.mark.parametrize(
    ("name", "reason", "score"),
    [
        ("ConnectsLate", "PyBullet's default client", sharing_toys.FALL),
        ("Unseeded", "PyBullet's default client", sharing_toys.FALL),
        ("InModule", "TALLY", 5),
        ("InClass", "visited", 300),
        ("InDefault", "default argument", 300),
        ("InModuleAndUnseeded", "TALLY", 5),
        ("InBuffer", "buffer", 5),
        ("InNativeCode", "steps change", 5),
        ("OnlyOne", "running already", 5),
    ],
)
def test_copies_that_share_something_are_kept_apart_and_score_as_one_alone(name, reason, score):
    plan = make_plan(CHECKED | {"ENV_ID": in_file("sharing", name)})
    assert reason in plan.sharing
    assert_allclose(scores(plan, 300)[:3], [score] * 3, atol=5e-5)


@pytest.mark.parametrize(
    "name", [*(in_file("sharing", n) for n in ("HarmlessCounter", "GlobalGenerators")), toy("Unrepeatable")]
)
def test_copies_that_do_no_harm_stay_in_one_process(name):
    assert find_sharing(EnvSource.find(name, {}, None)) is None


def test_a_window_alone_is_no_reason_to_isolate_and_is_mentioned():
    plan = make_plan(CHECKED | {"ENV_ID": in_file("sharing", "OwnClient"), "ENV_KWARGS": {"window": True}})
    assert plan.notes == (
        "The environment asks for a window. It trains without one, and gets it when it is evaluated.",
    )
    assert_allclose(scores(plan, 20), [sharing_toys.FALL] * 3, atol=5e-5)


def test_a_gymnasium_task_that_is_given_a_window_trains_without():
    plan = make_plan({"ENV_ID": "CartPole-v1", "ENV_KWARGS": {"render_mode": "human"}})
    assert "asks for a window" in plan.notes[0]
    assert make_env(plan.source).render_mode is None


def test_the_default_client_trains_evaluates_and_resumes_with_any_workers(tmp_path, script, capsys):
    params = CHECKED | {"ENV_ID": in_file("sharing", "Falling"), "ENV_KWARGS": {"window": True}, "EVAL_EVERY": 1}
    params |= {"EVAL_EPISODES": 1, "EPISODE_STEPS": 90, "SAVE_EVERY": 1}
    made = train(tmp_path, **params | {"NUM_WORKERS": 2})
    assert "trains without one" in capsys.readouterr().err
    watched = json.loads(script("evaluate.py", made.run_dir, "--json").stdout)["scores"]
    every = [*made.score_history, *log(made.run_dir, "eval")["mean"], *made.test(1)["scores"], *watched]
    assert_allclose(every, [sharing_toys.FALL] * (18 + 4 + 1 + 5), atol=5e-5)
    resumed = Agent.resume(made.run_dir, checkpoint="3", changes={"NUM_WORKERS": 0}, quiet=True)
    resumed.train()
    assert_array_equal(weights(resumed), weights(made))


def test_with_a_worker_for_each_copy_nothing_is_checked_and_the_trainers_copies_are_apart(monkeypatch):
    monkeypatch.setattr("ppo.run.planning.examining.find_sharing", None)
    made = train(**CHECKED | {"ENV_ID": in_file("sharing", "Falling"), "NUM_ENVS": 2, "NUM_WORKERS": 2})
    every = [*made.score_history, *(made.test(1)["mean"] for _ in range(2))]
    assert_allclose(every, [sharing_toys.FALL] * 26, atol=5e-5)


def test_the_check_can_be_turned_off():
    plan = make_plan(CHECKED | {"ENV_ID": in_file("sharing", "InModule"), "ISOLATE_ENVS": False})
    assert scores(plan, 5) == [13, 14, 15]


def test_a_function_that_cannot_leave_this_process_is_refused_by_name():
    lock = threading.Lock()
    before = np.random.get_state()[1].copy()  # noqa: NPY002
    with pytest.raises(InputError, match=r"copies of mine disturb each other.*TALLY"):
        make_plan({"ENV_ID": "mine"}, lambda: lock and sharing_toys.InModule())
    assert_array_equal(np.random.get_state()[1], before)  # noqa: NPY002


@pytest.mark.parametrize("is_lent", [False, True])
def test_a_sync_vector_of_such_copies_is_refused(is_lent):
    def make():
        return gymnasium.vector.SyncVectorEnv([sharing_toys.InModule] * 2)

    with pytest.raises(InputError, match=r"inside the SyncVectorEnv disturb each other.*AsyncVectorEnv"):
        make_plan({"ENV_ID": "mine"}, make() if is_lent else make)


def test_an_object_that_was_passed_is_neither_reset_nor_stepped_before_training():
    env = sharing_toys.OwnClient()
    Agent(SHORT | {"ISOLATE_ENVS": None}, env, train_history_path=False)
    assert not hasattr(env, "t")


def test_an_environment_that_works_only_in_this_process_is_still_checked(tmp_path):
    code = f"import os\nfrom tests.sharing_toys import InModule\nassert os.getpid() == {os.getpid()}"
    (tmp_path / "picky.py").write_text(code)
    with pytest.raises(InputError, match=r"disturb each other.*TALLY.*a process each: AssertionError"):
        make_plan({"ENV_ID": f"{tmp_path}/picky.py:InModule"})


@pytest.mark.parametrize("fault", ["raises", "dies"])
def test_a_check_that_cannot_finish_keeps_the_copies_apart(fault):
    plan = make_plan({"ENV_ID": in_file("broken", "Broken"), "ENV_KWARGS": {"fault": fault}})
    assert plan.task.source.is_isolated
    assert "cannot tell if copies disturb each other" in plan.notes[0]
