import csv

import pytest

from ppo import Agent
from ppo.run.listeners.task_logs import MAX_NAMES
from ppo.storage import read_whole_log
from tests.killing import events_of
from tests.runs import TINY, in_file, log, train
from tests.shaping_toys import Dial

DIAL = TINY | {"ENV_ID": in_file("shaping", "Dial"), "EPISODE_STEPS": 20, "NUM_ITERATIONS": 2}


@pytest.mark.parametrize(
    "params",
    [
        {},
        pytest.param({"NUM_WORKERS": 2}, marks=pytest.mark.slow),
        {"ENV_ID": in_file("shaping", "dials")},
        {"ENV_ID": in_file("shaping", "dials"), "ENV_KWARGS": {"mode": "SameStep"}},
    ],
)
def test_each_number_is_averaged_over_the_steps_that_gave_it(tmp_path, params):
    made = train(tmp_path, **DIAL | params)
    row = {"is_success": 1, "last": 7, "pay/bonus": 0, "pay/level": 0, "t": 3}
    assert log(made.run_dir, "task").to_dict("index") == {0: {"steps": 20} | row, 1: {"steps": 40} | row}
    assert events_of(made.run_dir)["task/t"] == [(20, 3), (40, 3)]


def test_the_callback_gets_the_last_row_of_each_log_also_after_a_resume(tmp_path):
    made = train(tmp_path, **DIAL | {"EVAL_EVERY": 1, "EVAL_ENV_KWARGS": {"bonus": 2}})
    loss = log(made.run_dir, "loss").iloc[-1]
    for statistics in (made.statistics, Agent.resume(made.run_dir, quiet=True).statistics):
        assert (statistics["task/pay/level"], statistics["eval_mean"], statistics["eval_steps"]) == (0, 10, 40)
        assert (statistics["approx_kl"], statistics["actor loss"]) == (loss["approx_kl"], loss["actor loss"])
        assert statistics["critic_loss"] != loss["critic_loss"]  # It stays the moving average that it was.
    assert train(**DIAL | {"LOG_INFO": ["t"]}).statistics.keys() & {"task/t", "task/last"} == {"task/t"}
    assert "task/t" not in train(**DIAL | {"LOG_INFO": False}).statistics


def telling(names):
    class Telling(Dial):
        def step(self, action):
            return *super().step(action)[:4], names(self.began_with)

    return Telling


@pytest.mark.draws
def test_odd_and_late_names_stay_text_and_keep_their_columns_over_a_resume(tmp_path):
    odd = ["=1+1", " @a", "'", 'a,"b"', "a;=1", "two\nlines", "steps", "Steps", "A_b", "a b", "é$x^", "$array"]
    env = telling(lambda level: {name: at for at, name in enumerate(odd)} if level else {"early": 1})
    made = train(tmp_path, env, **DIAL | {"CURRICULUM": {"level": [0, 1, 0, 20]}})
    Agent.resume(made.run_dir, env, changes={"NUM_ITERATIONS": 3}, eager=True, quiet=True).train()
    header, *rows = csv.reader((made.run_dir / "task_logs.csv").read_text().splitlines())
    assert not [name for name in header if name.strip().startswith(("=", "+", "-", "@"))]
    assert [len(row) for row in rows] == [len(header)] * 3 == [4 + len(odd)] * 3
    columns = read_whole_log(made.run_dir / "task_logs.csv")
    renamed = {"a;=1": "a;'=1", "two\nlines": "two lines", "steps": "info/steps"}
    assert [columns[renamed.get(name, name)][-1] for name in odd] == list(range(len(odd)))
    assert list(columns["steps"]) == [20, 40, 60]
    assert log(made.run_dir, "task")["'=1+1"].isna().tolist() == [True, False, False]


def test_names_past_the_bound_are_left_out_with_one_warning(tmp_path, capsys):
    made = train(tmp_path, telling(lambda _: dict.fromkeys(range(300), 1)), **DIAL)
    assert log(made.run_dir, "task").shape == (2, 1 + MAX_NAMES)
    assert capsys.readouterr().err.count("LOG_INFO") == 1


def test_a_listed_name_that_never_comes_is_reported(capsys):
    train(**DIAL | {"LOG_INFO": ["pay", "pai"]})
    assert "LOG_INFO names pai, " in capsys.readouterr().err
