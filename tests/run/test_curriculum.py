import json

import pytest
from numpy.testing import assert_array_equal

from ppo import Agent, Config, InputError
from ppo.playing import Viewing
from ppo.run.planning import make_plan
from ppo.tools.evaluate import evaluate_run
from tests.runs import TINY, agent, in_file, log, train, weights

DIAL = TINY | {"ENV_ID": in_file("shaping", "Dial")}


@pytest.mark.parametrize(
    "params",
    [
        {},
        pytest.param({"NUM_WORKERS": 1, "ISOLATE_ENVS": True}, marks=pytest.mark.slow),
        {"ENV_ID": in_file("shaping", "dials")},
    ],
)
def test_a_scheduled_value_applies_from_the_next_reset_and_evaluation_plays_its_end(tmp_path, params):
    made = train(tmp_path, **DIAL | {"CURRICULUM": {"level": [0, 4]}, "EVAL_EVERY": 1, "EVAL_EPISODES": 1} | params)
    # An iteration has 12 steps of each, so episodes begin at steps 0 5 10 | 15 20 | 25 30 35 | 40.
    assert made.score_history[::2] == [0, 0, 0, 5, 5, 10, 10, 10, 15]
    task = log(made.run_dir, "task")
    assert task["curriculum/level"].tolist() == [0, 1, 2, 3]
    assert task["pay/level"][1] == 9 / 12  # The attribute itself waits for the reset too.
    assert log(made.run_dir, "eval")["mean"].tolist() == [20] * 4


@pytest.mark.parametrize(("mark", "levels"), [({"score": 5}, [1, 3, 3, 0.5, 0.5]), ({"success": 1}, [1, 3, 3, 3, 3])])
def test_a_level_is_judged_on_twenty_episodes_that_began_at_it(tmp_path, capsys, mark, levels):
    # Each iteration ends 20 episodes. Two of those in the second began before the level rose.
    course = {"levels": [1, 3, 0.5, 9]} | mark
    made = train(tmp_path, **DIAL | {"CURRICULUM": {"level": course}, "EPISODE_STEPS": 100, "NUM_ITERATIONS": 5})
    assert log(made.run_dir, "task")["curriculum/level"].tolist() == levels
    assert "did not reach its end" in capsys.readouterr().err


def test_a_resume_within_a_level_and_an_episode_is_exact(tmp_path, capsys):
    courses = {"level": {"levels": [1, 2, 3], "score": 5}, "bonus": [0, 1]}
    params = DIAL | {"CURRICULUM": courses, "EPISODE_STEPS": 46, "NUM_ITERATIONS": 7}
    whole, cut = train(tmp_path / "a", **params), agent(tmp_path / "b", **params)
    cut.train(lambda statistics: statistics["iterations"] == 3)
    for stop in (4, None):
        cut = Agent.resume(cut.run_dir, eager=True, quiet=True)
        cut.train(lambda statistics, stop=stop: statistics["iterations"] == stop)
    assert_array_equal(weights(cut), weights(whole))
    assert log(cut.run_dir, "task").equals(log(whole.run_dir, "task"))
    assert set(log(cut.run_dir, "task")["curriculum/level"]) == {1, 2, 3}
    assert "fresh" not in capsys.readouterr().err


def test_a_longer_run_does_not_set_a_schedule_back(tmp_path):
    made = train(tmp_path, **DIAL | {"CURRICULUM": {"level": [0, 4]}, "NUM_ITERATIONS": 2})
    Agent.resume(made.run_dir, changes={"NUM_ITERATIONS": 4}, eager=True, quiet=True).train()
    assert log(made.run_dir, "task")["curriculum/level"].tolist() == [0, 2, 4, 4]


def test_easy_levels_do_not_meet_the_score_threshold():
    params = {"CURRICULUM": {"level": [9, 0]}, "SCORE_THRESHOLD": 20, "PLOT_INTERVAL": 2}
    assert train(**DIAL | params).statistics["iterations"] == 4


def test_a_batched_twin_gives_way_to_a_curriculum():
    light, heavy = (train(**TINY | {"CURRICULUM": {"g": g}, "NUM_ITERATIONS": 1}) for g in (0, 20))
    assert (weights(light) != weights(heavy)).any()


def test_what_the_user_sets_for_an_evaluation_goes_over_the_params(tmp_path):
    params = {"CURRICULUM": {"level": 1}, "ENV_KWARGS": {"length": 2, "bonus": 100}, "EVAL_ENV_KWARGS": {"bonus": 10}}
    made = train(tmp_path, **DIAL | params | {"NUM_ITERATIONS": 1})

    def score(**changes):
        return evaluate_run(made.run_dir, Viewing(1, render=False), None, changes)["mean"]

    assert made.test(1, render=False)["mean"] == score() == 2 * (1 + 10)
    assert score(**{"ENV_KWARGS.bonus": 20}) == 2 * (1 + 20)
    assert score(**{"ENV_KWARGS.level": 3}) == score(**{"CURRICULUM.level": 3}) == 2 * (3 + 10)
    with pytest.raises(InputError, match="GAMMA has no effect"):
        score(GAMMA=0.5)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"CURRICULUM": {"levl": [0, 1]}}, 'CURRICULUM: .* no attribute "levl". Did you mean level'),
        ({"CURRICULUM": {"levl": [0, 1]}, "ENV_ID": in_file("shaping", "dials")}, 'no attribute "levl"'),
        ({"CURRICULUM": {"push": [0, 1]}}, "push is a method"),
        ({"CURRICULUM": {"level": [0, 1, 2]}}, "CURRICULUM level must be .* For levels"),
        ({"CURRICULUM": {"level": {"levels": [1, 2]}}}, "CURRICULUM level must be"),
        ({"CURRICULUM": {"level": {"levels": [1], "score": 1, "success": 1}}}, "CURRICULUM level must be"),
        ({"CURRICULUM": {"level": {"levels": [1], "success": 80}}}, "success must lie between 0 and 1"),
        ({"CURRICULUM": {"level": {"levels": [1, "2,5"], "score": 1}}}, "mixes text"),
        ({"EVAL_ENV_KWARGS": {"wind": 1}}, "EVAL_ENV_KWARGS.*wind"),
        ({"CRITIC_ONLY": ["a"]}, "CRITIC_ONLY needs a Dict"),
        ({"ENV_KWARGS": {"level": 1}, "ENV_KWARGS.level.x": 2}, "ENV_KWARGS.level is 1"),
        ({"GAMMA.start": 1}, "GAMMA has no entries"),
    ],
)
def test_bad_shaping_is_refused_by_name(params, message):
    with pytest.raises(InputError, match=message):
        make_plan({"ENV_ID": DIAL["ENV_ID"], "ISOLATE_ENVS": False} | params)


def test_a_dotted_key_changes_one_entry_and_params_read_back_as_written():
    config = Config(
        ENV_ID="x", ENV_KWARGS={"a": 1, "B": {"c": 2, "d": 3}}, CURRICULUM={"e": {"Levels": [1], "Score": 2}}
    )
    changed = config.changed({"env kwargs.B.c": 5, "CURRICULUM.e.score": "1e2"})
    assert changed.env_kwargs == {"a": 1, "B": {"c": 5, "d": 3}}
    assert changed.as_params()["CURRICULUM"] == {"e": {"levels": [1], "score": 100}}
    assert config.env_kwargs["B"]["c"] == 2
    assert Config(**json.loads(json.dumps(changed.as_recorded()))).as_params() == changed.as_params()
