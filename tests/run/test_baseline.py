"""`BASELINE`, the verdict at a run's end, and an environment of its own for evaluations."""

import json
import shutil

import gymnasium
import numpy as np
import pytest

from ppo import Agent, InputError
from ppo.reporting.verdict import judgement
from ppo.storage import History, RunFolder
from ppo.storage.verdict import Verdict, read_verdict
from ppo.tools.runs import list_runs, runs_table
from tests import judging_toys
from tests.judging_toys import Market
from tests.runs import ROOT, SHORT, TINY, agent, in_file, log, train, weights

MARKET = TINY | {"ENV_ID": in_file("judging", "Market"), "NUM_ITERATIONS": 2, "EVAL_EVERY": 1, "EVAL_EPISODES": 3}
UNNAMED = {key: value for key, value in (SHORT | MARKET).items() if key not in ("ENV_ID", "eager")}


def plain_loop(rule, seeds):
    scores = []
    for seed in seeds:
        env = Market()
        observation, _ = env.reset(seed=seed)
        player = rule()
        scores.append(sum(env.step(player.act(observation))[1] for _ in range(4)))
    return scores


def test_the_logged_baseline_is_the_rules_score_in_a_plain_loop(tmp_path, capsys):
    made = Agent(UNNAMED | {"BASELINE": in_file("judging", "Tiring")}, Market, train_history_path=tmp_path, eager=True)
    made.train()
    verdict = json.loads((made.run_dir / "verdict.json").read_text())
    expected = plain_loop(judging_toys.Tiring, verdict["seeds"])
    evaluations = log(made.run_dir, "eval")
    np.testing.assert_allclose(evaluations.baseline, [np.mean(expected)] * 2)
    assert np.mean(verdict["scores"]) == pytest.approx(evaluations["mean"].iloc[-1])
    # The same luck is in both, so they differ by the 1.875 that the rule earns and the little that the policy does.
    np.testing.assert_allclose(np.subtract(expected, verdict["scores"]), 1.875, atol=0.6)
    assert "The policy loses to the baseline judging_toys.py:Tiring" in capsys.readouterr().out.splitlines()[-4]

    (listed,) = list_runs(tmp_path)
    assert listed["baseline"] == pytest.approx(np.mean(expected))
    assert listed["latest_evaluation"] == pytest.approx(evaluations["mean"].iloc[-1])
    assert "Baseline" in runs_table([listed])


class Unseeded(Market):
    def step(self, action):
        return super().step(action + np.random.uniform(-1, 1))  # noqa: NPY002


def test_a_baseline_changes_no_weight_even_if_it_shares_the_tasks_generator():
    without = train(env=Unseeded, **MARKET)
    with_one = train(env=Unseeded, BASELINE=in_file("judging", "gambler"), **MARKET)
    assert with_one.statistics["eval_baseline"]
    np.testing.assert_array_equal(weights(with_one), weights(without))


def test_without_a_baseline_the_run_says_that_nothing_was_learned(tmp_path, capsys):
    made = Agent(UNNAMED | {"ACTOR_LR": 0}, Market, train_history_path=tmp_path, eager=True)
    made.train()
    assert "Nothing was learned" in capsys.readouterr().out
    assert "baseline" not in log(made.run_dir, "eval")


def test_a_doubtful_result_gets_more_episodes_where_those_cost_little(tmp_path):
    made = train(tmp_path, **MARKET | {"EPISODE_STEPS": 800, "MINIBATCH_SIZE": 800, "ACTOR_LR": 0})
    assert len(read_verdict(RunFolder(made.run_dir)).scores) == 20  # 5% of 1,600 steps, in episodes of 4.


def test_a_baseline_that_breaks_does_not_end_the_run(tmp_path, capsys):
    made = train(tmp_path, BASELINE=in_file("judging", "breaks_later"), **MARKET)
    assert capsys.readouterr().err.count("ZeroDivisionError: division by zero (at") == 1
    assert log(made.run_dir, "eval").baseline.isna().all()
    assert list_runs(tmp_path)[0]["state"] == "finished"


@pytest.mark.parametrize(
    ("baseline", "message"),
    [
        (in_file("judging", "broken"), "BASELINE: .*IndexError"),
        ("missing.py:rule", "BASELINE: there is no file"),
        ("runs/none", "BASELINE: runs/none does not exist"),
        (str(ROOT / "runs" / "Pendulum-v1" / "pretrained"), "BASELINE: .* not the stored"),
    ],
)
def test_a_bad_baseline_is_refused_before_anything_is_written(baseline, message):
    with pytest.raises(InputError, match=message):
        agent(BASELINE=baseline, **MARKET)


def test_a_finished_run_can_be_given_a_baseline_and_keeps_its_file(tmp_path):
    rule = tmp_path / "rule.py"
    rule.write_text("def full(observation): return [1]")
    folder = train(tmp_path / "runs", **MARKET).run_dir
    Agent.resume(folder, changes={"BASELINE": f"{rule}:full", "NUM_ITERATIONS": 3}, eager=True, quiet=True).train()
    rule.unlink()
    Agent.resume(folder, changes={"NUM_ITERATIONS": 4}, eager=True, quiet=True).train()
    _, before, _, third, fourth = log(folder, "eval").baseline
    assert np.isnan(before)
    assert third == fourth == pytest.approx(np.mean(read_verdict(RunFolder(folder)).baseline_scores))


def test_a_stored_policy_that_is_its_own_baseline_ties(run, tmp_path):
    changes = {"BASELINE": str(shutil.copy(run / "policy.npz", tmp_path))}
    Agent.resume(run, changes=changes, quiet=True).train()
    verdict = read_verdict(RunFolder(run))
    assert verdict.scores == verdict.baseline_scores
    assert list_runs(run)[0]["baseline"] == pytest.approx(np.mean(verdict.scores))
    assert "cannot be told apart" in judgement(verdict).headline

    Agent.resume(run, changes={"BASELINE": None}, quiet=True).train()
    assert read_verdict(RunFolder(run)).baseline is None


def test_the_words_give_the_lead_and_how_sure_it_is():
    # The differences 1, 2 and 3 have a mean of 2 and an error of 0.577. A t of 3.46 on 2 degrees has a chance of 7.4%.
    verdict = Verdict(
        steps=1, baseline="/a/b/r.py:pid", seeds=[], scores=[-9, -18, -27], baseline_scores=[-10, -20, -30]
    )
    assert judgement(verdict) == (
        "tied",
        "The policy and the baseline r.py:pid cannot be told apart, with -18.0 against -20.0.",
        "The difference is +2 ± 0.577, or 10.0%, on the same 3 episodes. "
        "Luck alone gives one as large 7.4% of the time.",
    )


def test_a_stored_verdict_opens_and_a_damaged_one_is_named(tmp_path):
    shutil.copy(ROOT / "tests" / "data" / "verdict-1.json", tmp_path / "verdict.json")
    verdict = read_verdict(RunFolder(tmp_path))
    assert (verdict.steps, judgement(verdict).outcome) == (300_000, "won")
    (tmp_path / "verdict.json").write_text("[]")
    with pytest.raises(InputError, match=r"verdict\.json is damaged"):
        read_verdict(RunFolder(tmp_path))


@pytest.mark.parametrize("as_given", [lambda make: make, lambda make: make()], ids=["functions", "objects"])
def test_evaluations_and_tests_play_their_own_environment(as_given, tmp_path):
    training, validation = (as_given(lambda wage=wage: Market(wage)) for wage in (0, 1e6))
    options = {"eval_env": validation, "baseline": judging_toys.best, "eager": True, "quiet": True}
    made = Agent(UNNAMED, training, train_history_path=tmp_path, **options)
    made.train()
    assert made.run_dir.parent.name == "Market"
    assert np.abs(made.score_history).max() < 1e4
    assert log(made.run_dir, "eval")[["mean", "baseline"]].to_numpy() == pytest.approx(np.full((2, 2), 4e6), rel=1e-3)
    assert made.test(render=False)["mean"] == pytest.approx(4e6, rel=1e-3)
    assert made.test(render=False, env=Market(-1e6))["mean"] == pytest.approx(-4e6, rel=1e-3)

    longer = {"NUM_ITERATIONS": 3}
    with pytest.raises(InputError, match="as eval_env"):
        Agent.resume(made.run_dir, training, changes=longer, baseline=judging_toys.best)
    Agent.resume(made.run_dir, training, changes=longer, **options).train()
    assert log(made.run_dir, "eval")["mean"].iloc[-1] == pytest.approx(4e6, rel=1e-3)


def test_the_best_policy_is_judged_again_on_another_environment_for_evaluations(tmp_path):
    options = {"eager": True, "quiet": True}
    made = Agent(UNNAMED, Market, eval_env=lambda: Market(1e6), train_history_path=tmp_path, **options)
    made.train()
    Agent.resume(made.run_dir, Market, changes={"NUM_ITERATIONS": 3, "EVAL_EVERY": 0}, **options).train()
    further = {"NUM_ITERATIONS": 4, "EVAL_EVERY": 1}
    with pytest.raises(InputError, match="as eval_env"):
        Agent.resume(made.run_dir, Market, changes=further)
    resumed = Agent.resume(made.run_dir, Market, eval_env=Market, changes=further, **options)
    resumed.train()
    assert resumed.get_state()["best"]["iteration"] == 4


def test_an_environment_for_evaluations_must_fit_and_be_another():
    with pytest.raises(InputError, match=r"with eval_env, .* not the stored"):
        Agent(UNNAMED, Market, eval_env=judging_toys.Named)
    env = Market()
    with pytest.raises(InputError, match="the very object"):
        Agent(UNNAMED, env, eval_env=env)


@pytest.mark.parametrize(
    ("env", "env_id"),
    [
        (Market, "tests.judging_toys:Market"),
        (lambda: gymnasium.make("CartPole-v1"), "CartPole-v1"),
        (Market(), "Market"),
    ],
)
def test_an_environment_names_its_own_task(env, env_id):
    assert Agent({"ISOLATE_ENVS": False}, env).config.env_id == env_id


def test_a_nameless_function_gets_its_arguments():
    made = Agent({"ISOLATE_ENVS": False, "ENV_KWARGS.wage": 1}, lambda wage: Market(wage))
    assert made.config.env_id == "Market"


def test_the_consoles_score_forgets_the_first_episodes():
    history = History(num_envs=1)
    history.scores.extend(range(10, 1001, 10), [-1e6] * 90 + [-3.0] * 10)
    history.successes.extend([np.nan] * 100)
    history.episode_lengths.extend([10] * 100)
    assert history.present(steps=1000).score == -3
