import json
import shutil

import imageio.v3 as iio
import pytest

from ppo import InputError
from ppo.playing import Viewing
from ppo.tools.evaluate import evaluate_run
from ppo.tools.sweep import sweep
from tests.runs import ROOT, TINY, in_file, train


@pytest.mark.slow
def test_a_sweep_gives_a_list_a_table_and_a_plot(script, tmp_path):
    made = train(tmp_path, **TINY | {"ENV_ID": in_file("shaping", "Dial"), "ENV_KWARGS": {"length": 2}})
    flags = ("--sweep", "ENV_KWARGS.level=[3, 1e-1]", "--set", "ENV_KWARGS.bonus=1", "--episodes", 1, "--json")
    result = script("evaluate.py", made.run_dir, *flags)
    assert [(one["value"], one["mean"]) for one in json.loads(result.stdout)] == [(3, 8), (0.1, 2.2)]
    assert result.stderr.split()[:7] == ["ENV_KWARGS.level", "Mean", "Std", "Length", "Success", "3", "8"]
    assert iio.imread(made.run_dir / "sweep_level.png").std() > 0


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("g=[1]", "ENV_KWARGS.NAME"),
        ("ENV_KWARGS.g=1", "a list"),
        ("ENV_KWARGS.g", "a list"),
        ("ENV_KWARGS.h=[1]", "'h'"),
    ],
)
def test_a_bad_sweep_is_refused_and_writes_nothing(run, text, message):
    with pytest.raises(InputError, match=message):
        sweep(run, text, Viewing(), None, {})
    assert not list(run.glob("sweep*"))


def test_a_policy_alone_knows_its_task_or_asks_for_it(run, tmp_path):
    viewing = Viewing(1, render=False)
    shutil.copy(run / "policy.npz", new := tmp_path / "new.npz")
    assert evaluate_run(new, viewing, None, {}) == evaluate_run(run, viewing, None, {})
    shutil.copy((shipped := ROOT / "runs" / "Pendulum-v1" / "pretrained") / "policy.npz", old := tmp_path / "old.npz")
    with pytest.raises(InputError, match="--set ENV_ID="):
        evaluate_run(old, viewing, None, {})
    expected = evaluate_run(shutil.copytree(shipped, tmp_path / "shipped"), viewing, None, {})
    assert evaluate_run(old, viewing, None, {"ENV_ID": "Pendulum-v1"}) == expected
