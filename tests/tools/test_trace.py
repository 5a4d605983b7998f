"""`ppo evaluate --trace`."""

import csv
import tracemalloc
from contextlib import closing

import imageio.v3 as imageio
import numpy as np
import pandas as pd
import pytest

from ppo import InputError
from ppo.envs import EnvSource, probe
from ppo.playing import Viewing, watch
from ppo.playing.tracing import Trace
from ppo.playing.tracing.picture import _points, typical_and_worst
from ppo.tools.evaluating import evaluate_subjects
from tests.acting.policies import fixed_policy
from tests.judging_toys import HOSTILE, Market
from tests.runs import ROOT, in_file


@pytest.fixture
def traced(tmp_path, request, monkeypatch):
    """Evaluate some subjects with a trace. Returns the results, and the trace as a table."""
    if not request.node.get_closest_marker("draws"):
        monkeypatch.setattr("ppo.playing.tracing.picture.draw_traces", lambda *_: b"")

    def run(*subjects, episodes=2, **changes):
        viewing = Viewing(episodes, render=False, trace=tmp_path / "trace.csv")
        results = evaluate_subjects([str(name) for name in subjects], viewing, None, changes)
        return results, pd.read_csv(viewing.trace)

    return run


def judging(name):
    return in_file("judging", name)


def test_a_row_has_what_was_seen_what_was_done_and_what_came_of_it(traced):
    results, table = traced(judging("Tiring"), ENV_ID=judging("Market"))
    assert list(table) == ["episode", "step", "reward", "observation", "action", "info/paid/action", "info/bonus"]
    assert table.episode.tolist() == [0] * 4 + [1] * 4
    assert table.step.tolist() == table.observation.tolist() == [0, 1, 2, 3] * 2
    assert table.action.tolist() == table["info/paid/action"].tolist() == [1, 0.5, 0.25, 0.125] * 2
    np.testing.assert_array_equal(table["info/bonus"], [np.nan, np.nan, np.nan, 7] * 2)
    np.testing.assert_allclose(table.groupby("episode").reward.sum(), results["scores"], rtol=1e-13)


@pytest.mark.parametrize(("name", "kwargs"), [("Sprinters", {"quick": 3, "wins": 1}), ("Shifts", {})])
def test_the_rewards_of_rows_that_play_together_sum_to_their_scores(name, kwargs, tmp_path, traced):
    source = EnvSource.find(in_file("group", name), kwargs, None)
    viewing = Viewing(7, render=False, trace=tmp_path / "trace.csv")
    results = watch(fixed_policy(probe(source).spaces), source, viewing, None, print)
    episodes = pd.read_csv(viewing.trace).groupby("episode")
    assert len(set(results["lengths"])) > 1
    assert episodes.size().tolist() == results["lengths"]
    assert episodes.reward.sum().tolist() == pytest.approx(results["scores"])


def test_a_rule_plays_each_row_of_a_vector(traced):
    (first, _), table = traced(
        "random", "random", ENV_ID=in_file("group", "Sprinters"), ENV_KWARGS={"quick": 1, "wins": 1}, episodes=3
    )
    assert first["lengths"] == [2, 10, 10]
    assert len(table) == 2 * 22


@pytest.mark.draws
def test_names_stay_text(traced, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "=1+1,.py").write_text("def rule(observation): return [0]")
    _, table = traced(judging("best"), "=1+1,.py:rule", ENV_ID=judging("Named"))
    assert f"observation/{HOSTILE[0]}" in table
    assert table["action/=1+1"].tolist() == [1] * 8 + [0] * 8
    assert table.seconds.tolist()[:3] == [0, 60, 120]
    assert table.subject.iloc[-1] == "'=1+1,.py:rule"
    for delimiter in ",;":
        with open("trace.csv", encoding="utf-8") as file:
            assert not [cell for row in csv.reader(file, delimiter=delimiter) for cell in row if cell.startswith("=")]
    assert imageio.imread("trace.png").shape[1] == 1100


def test_an_image_gets_one_column_and_a_wide_observation_its_first(traced, capsys):
    _, table = traced("random", ENV_ID=judging("Camera"), episodes=1)
    assert table.filter(like="observation").shape == (3, 200)
    assert table.iloc[0, 3:6].to_dict() == {
        "observation/image/mean": 9,
        "observation/mode": 2,
        "observation/wide/0": 0.1,
    }
    assert "with the first 200 numbers" in capsys.readouterr().out


def test_a_robots_columns_have_the_names_of_its_sensors_and_joints(traced):
    _, table = traced(ROOT / "runs" / "Walk-v0" / "pretrained", episodes=1, MAX_EPISODE_STEPS=3)
    assert table.seconds.tolist() == [0, 0.02, 0.04]
    assert "action/FR_hip_joint" in table
    (upright,) = table.filter(regex="^observation/.*up/2$").iloc[0]
    assert upright == pytest.approx(1, abs=0.15)


@pytest.mark.slow
def test_a_long_episode_is_not_kept_in_memory_and_its_picture_keeps_every_spike():
    from ppo.envs import open_batch
    from ppo.playing import Entrant, Onlookers, play

    source = EnvSource.find("long", {"steps": 20_000}, 20_000, env=Market)
    facts = probe(source)
    player = Entrant("spike", rule=lambda clock: [float(clock[0] == 12_345)]).player(facts.spaces)
    with closing(Trace("spike", facts)) as trace, open_batch(source, player.spaces) as batch:
        tracemalloc.start()
        play(batch, player, 0, Onlookers(recorders=[trace]))
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        steps, actions = _points(trace, 0, ["action"])
    assert peak < 20_000 * 4 * 8 / 2  # Half of what its four columns take.
    assert len(steps) == 1200
    assert steps[actions[:, 0] == 1] == pytest.approx([12_345], abs=20)


def test_the_typical_episode_has_the_median_score():
    assert [shown.episode for shown in typical_and_worst([5, 100, -3, 7, 6])] == [4, 2]


def test_a_task_that_cannot_render_gets_the_picture(tmp_path, capsys):
    source = EnvSource.find("market", {}, None, env=Market)
    watch(fixed_policy(probe(source).spaces), source, Viewing(1), tmp_path, print)
    (picture,) = tmp_path.glob("evaluation_*.png")
    assert f"Picture: {picture}" in capsys.readouterr().out
    assert imageio.imread(picture).std() > 0


@pytest.mark.parametrize(("name", "message"), [("t.png", "must end in .csv"), ("loss_logs.csv", "a file of the run")])
def test_a_path_that_would_do_harm_is_refused(name, message, run):
    with pytest.raises(InputError, match=message):
        evaluate_subjects([str(run)], Viewing(1, render=False, trace=run / name), None, {})


def test_too_many_names_are_refused(traced):
    with pytest.raises(InputError, match="must be a list of 1 names"):
        traced("random", ENV_ID=judging("Misnamed"))


def test_a_rescaled_action_does_not_get_the_name_of_the_real_one(traced):
    wrappers = [{"RescaleAction": {"min_action": 0, "max_action": 9}}]
    _, table = traced("random", ENV_ID=judging("Named"), WRAPPERS=wrappers)
    assert list(table.filter(like="action")) == ["action"]
