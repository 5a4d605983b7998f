"""`ppo evaluate --sweep`."""

import json

import imageio.v3 as iio
import pytest

from ppo import InputError
from ppo.playing import Viewing
from ppo.tools.sweep import sweep
from tests.runs import TINY, in_file, train


@pytest.mark.slow
def test_a_sweep_gives_a_list_a_table_and_a_plot(script, tmp_path):
    # Each of the two steps pays the level and the bonus.
    params = TINY | {"ENV_ID": in_file("shaping", "Dial"), "ENV_KWARGS": {"length": 2}}
    run = train(tmp_path, **params).run_dir
    flags = ["--sweep", "ENV_KWARGS.level=[3, 1e-1]", "--set", "ENV_KWARGS.bonus=1", "--episodes", 1, "--json"]
    printed = script("evaluate.py", run, *flags)
    assert [(result["value"], result["mean"]) for result in json.loads(printed.stdout)] == [(3, 8), (0.1, 2.2)]
    assert printed.stderr.split()[:7] == ["ENV_KWARGS.level", "Mean", "Std", "Length", "Success", "3", "8"]
    assert iio.imread(run / "sweep_level.png").std() > 0


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("g=[1]", "ENV_KWARGS.NAME"),
        ("ENV_KWARGS.g=1", "a list"),
        ("ENV_KWARGS.g", "a list"),
        ("ENV_KWARGS.h=[1]", "'h'"),
    ],
)
def test_a_bad_sweep_is_refused_and_writes_nothing(run, assignment, message):
    with pytest.raises(InputError, match=message):
        sweep(run, assignment, Viewing(), checkpoint=None, changes={})
    assert not list(run.glob("sweep*"))
