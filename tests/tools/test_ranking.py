"""`ppo evaluate` with rules, and with several subjects."""

import json
import shutil

import numpy as np
import pytest

from ppo import InputError, RunError
from ppo.playing import Viewing
from ppo.playing.watching import Played
from ppo.tools.evaluating import evaluate_subjects
from ppo.tools.ranking import ranked
from tests.runs import ROOT, TINY, agent, in_file, train


def judging(name):
    return in_file("judging", name)


def evaluate(*subjects, episodes=5, **changes):
    return evaluate_subjects([str(name) for name in subjects], Viewing(episodes, render=False), None, changes)


def luck(seeds):
    """What `Market` pays whatever is done."""
    return np.array([4 * np.random.default_rng(seed).normal(0, 100) for seed in seeds])


@pytest.mark.slow
def test_pairing_ranks_rules_whose_gaps_luck_would_hide(script):
    subjects = [judging("worst"), "Random", judging("nearly_best"), judging("best")]
    done = script("evaluate", *subjects, "--set", f"ENV_ID={judging('Market')}", "--json")
    first, second, third, last = json.loads(done.stdout)
    assert [one["name"] for one in (first, second, third, last)] == [subjects[3], subjects[2], "random", subjects[0]]
    assert [one["rank"] for one in (first, second, third, last)] == [1, 2, 3, 4]
    np.testing.assert_allclose(first["scores"], luck(range(30)) + 4)
    assert first["standard_error"] > 50
    assert (second["behind_best"], second["paired_standard_error"]) == pytest.approx((0.04, 0), abs=1e-6)
    assert last["behind_best"] == pytest.approx(8)
    assert first["info"] == {"paid/action": 1, "bonus": 7}
    assert f"The best is {subjects[3]}" in done.stderr


def test_two_copies_of_one_policy_are_a_tie(run, tmp_path, capsys):
    copy = shutil.copy(run / "policy.npz", tmp_path / "alone.npz")
    first, second = evaluate(run, copy, episodes=2)
    assert (first["rank"], second["rank"], first["tied_with"]) == (1, 1, [str(copy)])
    assert first["scores"] == evaluate(run, episodes=2)["scores"]
    text = capsys.readouterr().out
    assert "cannot be told apart" in text
    assert "The best is" not in text


def test_a_rank_is_shared_only_by_those_that_tie_with_its_best():
    # b is 1 behind a, and c 1 behind b, each give or take much. But c is always 2 behind a.
    scores = {"c": [8, 8, 8, 8], "b": [12, 6, 12, 6], "a": [10, 10, 10, 10]}
    played = [Played({"mean": np.mean(each)}, each) for each in scores.values()]
    found = [(one["name"], one["rank"], one["tied_with"]) for one in ranked(list(scores), played)]
    assert found == [("a", 1, ["b"]), ("b", 1, ["a", "c"]), ("c", 3, ["b"])]


@pytest.mark.parametrize(("rule", "earned"), [("Tiring", 1.875), ("Rested", 1.875), ("vandal", 0)])
def test_a_rule_carries_nothing_into_the_next_episode_or_into_the_task(rule, earned):
    results = evaluate(judging(rule), episodes=2, ENV_ID=judging("Market"))
    np.testing.assert_allclose(results["scores"], luck(range(2)) + earned)


def test_a_policy_that_learned_under_other_wrappers_is_refused(run, tmp_path):
    held = train(tmp_path, NUM_ITERATIONS=1, WRAPPERS=[{"ActionRepeat": {"steps": 2}}], **TINY)
    with pytest.raises(InputError, match="learned with other WRAPPERS"):
        evaluate(run, held.run_dir)


@pytest.mark.parametrize(
    ("subjects", "message"),
    [
        (["random", "random"], "--set ENV_ID="),
        (["RUN", "rules.py"], 'as in "rules.py:my_rule"'),
        (["RUN", "missing.py:rule"], "there is no file missing.py"),
        (["RUN", judging("bets")], "Did you mean best"),
        (["RUN", judging("Camera")], r"needs a method act\(observation\)"),
        (["RUN", "no/such/run"], "no such folder"),
    ],
)
def test_a_subject_that_cannot_play_is_refused(subjects, message, run):
    with pytest.raises(InputError, match=message):
        evaluate(*(run if name == "RUN" else name for name in subjects))


def test_a_rules_error_points_at_its_line(run):
    with pytest.raises(RunError, match=r"broken, while choosing an action, raised IndexError.*judging_toys.py, line"):
        evaluate(run, judging("broken"))


def test_a_wrappers_other_arguments_are_refused_too(tmp_path):
    wrappers = [[{"ClipReward": {"min_reward": least}}] for least in (-1, -2)]
    runs = [
        train(tmp_path / str(n), NUM_ITERATIONS=1, WRAPPERS=each, **TINY).run_dir for n, each in enumerate(wrappers)
    ]
    with pytest.raises(InputError, match="learned with other WRAPPERS"):
        evaluate(*runs)
    with pytest.raises(InputError, match=r"BASELINE: .* learned with other WRAPPERS"):
        agent(BASELINE=str(runs[0]), WRAPPERS=wrappers[1], EVAL_EVERY=1)
    assert agent(BASELINE=str(runs[0]), WRAPPERS=wrappers[0], EVAL_EVERY=1).config.baseline.endswith("policy.npz")


@pytest.mark.parametrize("order", [1, -1])
def test_a_robot_of_an_old_release_is_not_ranked_on_another_robots_motors(order):
    runs = [ROOT / "tests" / "data" / "release-a1", ROOT / "runs" / "Walk-v0" / "pretrained"]
    with pytest.raises(InputError, match="learned with other defaults for robots"):
        evaluate(*runs[::order])


def test_two_rules_do_not_share_a_module_of_one_name(tmp_path):
    for folder, gain in (("a", 1), ("b", -1)):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "rivals_gains.py").write_text(f"GAIN = {gain}")
        (tmp_path / folder / "pid.py").write_text("from rivals_gains import GAIN\ndef rule(_): return [GAIN]")
    with pytest.raises(InputError, match=r"imports rivals_gains, and would get .*Rename"):
        evaluate(*(f"{tmp_path / folder / 'pid.py'}:rule" for folder in "ab"), ENV_ID=judging("Market"))


def test_a_seed_also_fixes_what_is_drawn_from_the_global_generators():
    first, second = (evaluate(judging("gambler"), ENV_ID=judging("Market")) for _ in range(2))
    assert first["scores"] == second["scores"]
