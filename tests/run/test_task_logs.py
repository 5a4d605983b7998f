import csv

import pytest

from ppo import Agent
from ppo.run.listeners.task_logs import MAX_NAMES
from ppo.storage import read_whole_log
from tests.killing import events_of
from tests.runs import TINY, agent, in_file, log, train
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
    params = {"ENV_KWARGS": {"bonus": 1}, "EVAL_EVERY": 1, "EVAL_ENV_KWARGS": {"bonus": 2}}
    made = train(tmp_path, **DIAL | params, SCALE_REWARDS=False)  # Or the critic of equal rewards has no loss.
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


@pytest.mark.parametrize("workers", [0, pytest.param(2, marks=pytest.mark.slow)])
def test_keys_with_one_flat_name_keep_a_column_each(tmp_path, workers):
    long = "x" * 200
    info = {"a/b": 1, "a": {"b": 2}, 7: 3, "7": 4, "c\nd": 5, "c\td": 6, f"{long}1": 7, f"{long}2": 8}
    info |= {"steps": 9, "info": {"steps": 10}, "info['a/b']/": 11}
    made = train(tmp_path, telling(lambda _: info), **DIAL | {"NUM_WORKERS": workers})
    columns = log(made.run_dir, "task").drop(columns="steps")
    assert sorted(columns.T.to_numpy().tolist()) == [[number, number] for number in range(1, 12)]
    assert columns.loc[1, ["a/b", "info['a/b']", "7", "info[7]"]].tolist() == [2, 1, 4, 3]


@pytest.mark.parametrize("is_resumed", [False, True])
def test_a_key_keeps_its_column_when_a_namesake_comes_later(tmp_path, is_resumed):
    env = telling(lambda level: {"a": {"b": 100}} if level else {"a/b": 1})
    made = agent(tmp_path, env, **DIAL | {"CURRICULUM": {"level": [0, 1, 0, 20]}})
    made.train(lambda _: is_resumed)
    if is_resumed:
        Agent.resume(made.run_dir, env, eager=True, quiet=True).train()
    columns = log(made.run_dir, "task").fillna(0)
    assert columns["a/b"].tolist() == [1, 1]  # The episodes that had begun by then still give it.
    assert columns["info['a']['b']"].tolist() == [0, 100]
