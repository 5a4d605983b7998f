import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from ppo.tools.compare import bootstrap_interval, describe, interquartile_mean, read_groups, summarise
from tests.runs import SHORT, log


@given(st.lists(st.floats(-1e6, 1e6), min_size=1, max_size=12))
def test_the_interquartile_mean_is_scipys_trimmed_mean(values):
    assert interquartile_mean(np.array(values)) == pytest.approx(stats.trim_mean(values, 0.25), abs=1e-6)


def test_the_interval_is_scipys_percentile_bootstrap():
    values = np.random.default_rng(1).normal(size=30)
    expected = stats.bootstrap([values], lambda x, axis: stats.trim_mean(x, 0.25, axis), method="percentile", rng=0)
    assert bootstrap_interval(values) == pytest.approx(list(expected.confidence_interval), abs=0.03)
    assert bootstrap_interval(values[:1]) is None


@pytest.mark.slow
def test_runs_are_grouped_by_all_but_their_seeds(script, tmp_path):
    for name, seed, gamma, scores in (("a", 1, 0.9, [1, 6]), ("b", 2, 0.9, [7, 8]), ("c", 1, 0.5, [1, 2])):
        (run := tmp_path / "runs" / name).mkdir(parents=True)
        (run / "run_config.json").write_text(
            json.dumps({"ENV_ID": "x", "SEED": seed, "GAMMA": gamma, "EXP_NAME": name})
        )
        (run / "loss_logs.csv").write_text(",steps,seconds,score\n0,5,1,\n1,10,2,{}\n2,20,4,{}\n".format(*scores))
    first, second = json.loads(script("compare", "runs", "--score", 5, "--json").stdout)["groups"]
    assert (first["iqm"], first["interval"], first["params"]) == (7, [6, 8], {"GAMMA": 0.9})
    assert (first["steps_to_target"], first["seconds_to_target"]) == (15, 3)
    assert (second["seeds"], second["reached"], second["steps_to_target"]) == ([1], 0, None)
    assert "one run only" in script("compare", "runs").stdout
    assert (tmp_path / "compare.png").exists()


def test_each_task_has_its_own_table_target_and_names(tmp_path):
    for task, name, gamma, score in (
        ("A", "x-seed1", 1, 5),
        ("A", "x-seed2", 1, 7),
        ("A", "y", 0, 6),
        ("B", "x", 1, 90),
    ):
        (run := tmp_path / task / name).mkdir(parents=True)
        (run / "run_config.json").write_text(json.dumps({"ENV_ID": task, "GAMMA": gamma}))
        (run / "loss_logs.csv").write_text(f",steps,seconds,score\n0,5,1,{score}\n")
    summary = summarise(read_groups([tmp_path]), None)
    named = [(group["task"], group["name"], group["target"]) for group in summary["groups"]]
    assert named == [("A", "x", 5), ("A", "y", 5), ("B", "x", 90)]
    assert [len(table.splitlines()) for table in describe(summary).split("\n\n")] == [4, 3]
    assert describe(summary).count("GAMMA=") == 2


@pytest.mark.slow
def test_seeds_train_side_by_side_and_are_not_overwritten(script, tmp_path):
    (tmp_path / "a.json").write_text(json.dumps(SHORT))
    last_line = script("train.py", "a.json", "--seeds", 4, 5, "--set", "GAMMA=0.5").stdout.splitlines()[-1]
    runs = last_line.split()[-2:]
    assert runs == ["runs/Pendulum-v1/test-seed4", "runs/Pendulum-v1/test-seed5"]
    assert log(tmp_path / runs[0], "score").scores[0] != log(tmp_path / runs[1], "score").scores[0]
    assert [group["seeds"] for group in json.loads(script("compare", *runs, "--json").stdout)["groups"]] == [[4, 5]]
    assert "test-seed5 already holds" in script("train.py", "a.json", "--seeds", 6, 5, status=2).stderr
    assert not (tmp_path / "runs" / "Pendulum-v1" / "test-seed6").exists()
