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
