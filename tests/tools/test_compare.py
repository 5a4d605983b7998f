"""`ppo compare`: its estimates against SciPy's, and its groups on logs small enough to check on paper."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from ppo.tools.compare import comparison_table, read_groups, summarise
from ppo.tools.compare.estimates import bootstrap_interval, interquartile_mean


def write_run(folder, scores, **params):
    """A run whose iterations take 5 steps and 1 second at first, and twice as many in all after each further one."""
    folder.mkdir(parents=True)
    (folder / "run_config.json").write_text(json.dumps(params))
    lines = [",steps,seconds,score"]
    for iteration, score in enumerate(scores):
        seconds = 2**iteration
        lines.append(f"{iteration},{5 * seconds},{seconds},{score}")
    (folder / "loss_logs.csv").write_text("\n".join(lines) + "\n")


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
    write_run(tmp_path / "runs" / "a", ["", 1, 6], ENV_ID="x", SEED=1, GAMMA=0.9, EXP_NAME="a")
    write_run(tmp_path / "runs" / "b", ["", 7, 8], ENV_ID="x", SEED=2, GAMMA=0.9, EXP_NAME="b")
    write_run(tmp_path / "runs" / "c", ["", 1, 2], ENV_ID="x", SEED=1, GAMMA=0.5, EXP_NAME="c")
    pair, single = json.loads(script("compare", "runs", "--score", 5, "--json").stdout)["groups"]

    assert pair["iqm"] == 7
    assert pair["interval"] == [6, 8]
    assert pair["params"] == {"GAMMA": 0.9}
    # Run a passes 5 after 20 steps and 4 seconds, and run b after 10 and 2.
    assert pair["steps_to_target"] == 15
    assert pair["seconds_to_target"] == 3

    assert single["seeds"] == [1]
    assert single["reached"] == 0
    assert single["steps_to_target"] is None

    assert "one run only" in script("compare", "runs").stdout
    assert (tmp_path / "compare.png").exists()


def test_each_task_has_its_own_table_target_and_names(tmp_path):
    write_run(tmp_path / "A" / "x-seed1", [5], ENV_ID="A", GAMMA=1)
    write_run(tmp_path / "A" / "x-seed2", [7], ENV_ID="A", GAMMA=1)
    write_run(tmp_path / "A" / "y", [6], ENV_ID="A", GAMMA=0)
    write_run(tmp_path / "B" / "x", [90], ENV_ID="B", GAMMA=1)
    comparison = summarise(read_groups([tmp_path]), target=None)

    found = [(group["task"], group["name"], group["target"]) for group in comparison["groups"]]
    assert found == [("A", "x", 5), ("A", "y", 5), ("B", "x", 90)]
    text = comparison_table(comparison)
    assert [len(table.splitlines()) for table in text.split("\n\n")] == [4, 3]
    assert text.count("GAMMA=") == 2


def evaluated(folder, mean):
    (folder / "eval_logs.csv").write_text(f",steps,mean\n0,5,{mean}\n")


def test_a_run_without_an_evaluation_changes_the_measure_of_no_other(tmp_path):
    for name, seed, gamma in [("a1", 1, 1), ("a2", 2, 1), ("b", 1, 0)]:
        write_run(tmp_path / name, [5], ENV_ID="A", GAMMA=gamma, SEED=seed)
    evaluated(tmp_path / "a1", 9)
    notes = []
    comparison = summarise(read_groups([tmp_path], notes.append), target=None)
    found = [(group["scores"], group["measure"]) for group in comparison["groups"]]
    assert found == [([9], "last evaluation"), ([5], "last 100 training episodes")]
    assert "a2 is left out: it has no evaluation" in notes[0]
    assert "5 (in training)" in comparison_table(comparison)


def test_a_copied_run_is_no_second_seed(tmp_path):
    write_run(tmp_path / "backup", [1, 2], ENV_ID="A", SEED=1)
    write_run(tmp_path / "first", [1, 2, 3], ENV_ID="A", SEED=1)
    write_run(tmp_path / "second", [1, 2, 3], ENV_ID="A", SEED=2)
    write_run(tmp_path / "unstarted", [""], ENV_ID="A", SEED=3)
    notes = []
    (group,) = summarise(read_groups([tmp_path], notes.append), target=None)["groups"]
    assert (group["seeds"], group["scores"]) == ([1, 2], [3, 3])
    assert len(notes) == 2


@pytest.mark.parametrize(
    ("start", "ends", "target"),
    [(20, [500, 480, 22], 480), (-1.3e6, [-2700, -3300, -40_000], -3300), (1000, [1010, 1000], 1010)],
)
def test_a_run_that_failed_to_learn_does_not_set_the_target(start, ends, target, tmp_path):
    for seed, end in enumerate(ends):
        write_run(tmp_path / f"run{seed}", [start, end], ENV_ID="A", SEED=seed)
    assert summarise(read_groups([tmp_path]), target=None)["target"] == target
