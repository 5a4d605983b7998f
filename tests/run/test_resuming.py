import json
import shutil

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from ppo import Agent, InputError, load_policy
from ppo.learning.update import Update
from ppo.playing.watching import Viewing
from ppo.storage.locking import lock
from ppo.storage.run_folder import RunFolder
from ppo.tools.evaluate import evaluate_run
from tests.runs import ROOT, agent, log, toy, train, weights


def resume(run, **options):
    resumed = Agent.resume(run, quiet=True, **options)
    resumed.train()
    return resumed


def test_a_damaged_checkpoint_falls_back_to_the_one_before(run, trained, capsys):
    latest = run / "checkpoints" / "iteration-000008.npz"
    latest.write_bytes(latest.read_bytes()[:-100])
    resumed = resume(run)
    assert f"Warning: {latest} is damaged" in capsys.readouterr().err
    assert_array_equal(weights(resumed), weights(trained))
    assert resumed.score_history == trained.score_history
    assert list(log(run, "loss").critic_loss) == trained.critic_loss_history


@pytest.mark.slow
def test_going_back_to_a_checkpoint_keeps_what_came_after(run, trained):
    resume(run, checkpoint="iteration-000006", changes={"GAMMA": 0.5})
    (aside,) = (run / "checkpoints").glob("set-aside-*")
    assert list(log(aside, "loss").critic_loss) == trained.critic_loss_history
    assert_array_equal(weights(Agent.resume(aside)), weights(trained))
    assert list(log(run, "loss").critic_loss == trained.critic_loss_history) == [True] * 6 + [False] * 2
    params = {"GAMMA": {"from": 0.99, "to": 0.5}, "NOT_ADAPTED": {"from": [], "to": ["gamma"]}}
    change = {"iteration": 6, "steps": 1536, "params": params}
    assert json.loads((run / "run_config.json").read_text())["changes"] == [change]


@pytest.mark.slow
def test_a_finished_run_is_extended_at_the_rates_of_a_longer_one(run, trained):
    resume(run, changes={"NUM_ITERATIONS": 12})
    rates = log(run, "loss").critic_lr / trained.config.critic_lr.start
    assert_allclose(rates, [*np.arange(8, 0, -1) / 8, *np.arange(4, 0, -1) / 12])
    assert list(log(run, "loss").index) == list(range(12))


@pytest.mark.slow
def test_a_run_killed_before_its_first_checkpoint_starts_again(run, trained, tmp_path):
    (tmp_path / "early").mkdir()
    shutil.copy(run / "run_config.json", tmp_path / "early")
    assert_array_equal(weights(resume(tmp_path / "early")), weights(trained))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"ACTOR_HU": [8], "SEED": 9}, "SEED, ACTOR_HU cannot change"),
        ({"ENV_ID": "CartPole-v1"}, "ENV_ID"),
        ({"NUM_ITERATIONS": 3}, "the run has done 8"),
    ],
)
def test_a_change_that_cannot_apply_is_refused_by_name(run, changes, message):
    before = (run / "run_config.json").read_text()
    with pytest.raises(InputError, match=message):
        Agent.resume(run, changes=changes)
    assert (run / "run_config.json").read_text() == before


def test_a_policy_without_checkpoints_is_not_trained_over(run):
    shutil.rmtree(run / "checkpoints")
    with pytest.raises(InputError, match=r"nothing to resume.*INIT_FROM"):
        Agent.resume(run)


def test_two_trainers_cannot_share_a_folder(run, script):
    with lock(run):
        assert "another trainer" in script("train.py", run, "--resume", status=2).stderr


@pytest.mark.slow
def test_an_environment_that_does_not_repeat_is_mentioned_in_one_line(tmp_path, capsys):
    run = train(tmp_path, ENV_ID=toy("Unrepeatable"), NUM_ITERATIONS=1, NUM_WORKERS=2, MAX_EPISODE_STEPS=100).run_dir
    resume(run, changes={"NUM_ITERATIONS": 3})
    assert capsys.readouterr().err.count("Starting fresh episodes, because the environment does not repeat") == 1
    assert list(log(run, "score").length) == [100] * 4


@pytest.mark.slow
def test_the_last_few_the_best_and_one_every_few_hours_are_kept(trained, run):
    best = int(log(run, "eval").set_index("iteration")["mean"].idxmax())
    assert RunFolder(run).checkpoints.iterations() == sorted({best, 6, 7, 8})
    resume(run, changes={"NUM_ITERATIONS": 14, "KEEP_EVERY_HOURS": 1e-9})
    assert set(RunFolder(run).checkpoints.iterations()) >= set(range(9, 15))


@pytest.mark.parametrize("donor", ["", "policy.npz"])
def test_a_new_run_starts_from_anothers_weights_but_for_those_excluded(run, trained, donor):
    made = agent(INIT_FROM=str(run / donor), INIT_EXCLUDE=["^actor/output/"], SEED=2, LOG_STD=0)
    theirs, ours = (one.get_state()["learner"]["variables"] for one in (trained, made))
    copied = {name for name in ours if np.array_equal(ours[name], theirs[name])}
    assert copied == {name for name in ours if "actor/output" not in name and (not donor or "actor" in name)}
    assert made.get_state()["learner"]["observations"]["count"] >= 2048


def test_weights_that_do_not_fit_are_refused_before_a_folder_is_made(run, tmp_path):
    with pytest.raises(InputError, match=r"actor/hidden_0/kernel is \(3, 16\) there and \(4, 16\) here.*INIT_EXCLUDE"):
        train(tmp_path / "runs", ENV_ID="CartPole-v1", INIT_FROM=str(run))
    assert not (tmp_path / "runs").exists()
    exclude = ["standardise", "hidden_0/kernel", "actor/output", "log_std"]
    assert train(ENV_ID="CartPole-v1", INIT_FROM=str(run), INIT_EXCLUDE=exclude).statistics["steps"] == 1024


def test_a_run_folder_of_format_1_is_evaluated_and_resumed(tmp_path, capsys):
    run = shutil.copytree(ROOT / "tests" / "data" / "format-1", tmp_path / "run")
    expected = json.loads((ROOT / "tests" / "data" / "format-1.json").read_text())
    results = evaluate_run(run, Viewing(2, render=False), None, {})
    assert_allclose(results["scores"], expected["scores"], rtol=1e-3)
    assert_allclose(load_policy(run, "best").act([1, 0, 0.5]), expected["best action"], atol=1e-5)
    done = len(log(run, "loss"))
    losses = resume(run, changes={"NUM_ITERATIONS": 8}).critic_loss_history
    unbroken = expected["critic losses of the unbroken run"]
    assert_allclose(losses[:done], unbroken[:done], rtol=1e-5)
    assert_allclose(losses[done:], unbroken[done:], rtol=0.5)  # It explores with other noise than that run did.
    assert "will not go on exactly as it would have: ppo was 0.1.0 and is" in capsys.readouterr().err


@pytest.mark.slow
def test_a_run_goes_on_after_a_release_has_added_a_column(run, trained, monkeypatch):
    finish = Update.finish
    monkeypatch.setattr(Update, "finish", lambda update: finish(update) | {"novel": 7})
    for iterations in (9, 10):
        resumed = resume(run, changes={"NUM_ITERATIONS": iterations})
    assert list(log(run, "loss").novel.fillna(0)) == [0] * 8 + [7] * 2
    assert resumed.critic_loss_history[:8] == trained.critic_loss_history
    assert not list(run.glob("*edited*"))


@pytest.mark.parametrize("limit", [100, 4])
@pytest.mark.slow
def test_rewards_that_do_not_repeat_are_mentioned_even_between_episodes(limit, tmp_path, capsys):
    params = {"EPISODE_STEPS": 16, "NUM_ITERATIONS": 1, "MAX_EPISODE_STEPS": limit, "ISOLATE_ENVS": None}
    run = train(tmp_path, eager=True, ENV_ID=toy("NoisyRewards"), **params).run_dir
    capsys.readouterr()
    resume(run, changes={"NUM_ITERATIONS": 2}, eager=True)
    assert capsys.readouterr().err.count("does not repeat") == 1


def test_another_library_version_is_mentioned(run, capsys):
    record = json.loads((run / "run_config.json").read_text())
    record["library versions"]["numpy"] = "1.0"
    (run / "run_config.json").write_text(json.dumps(record))
    resume(run)
    assert f"not go on exactly as it would have: numpy was 1.0 and is {np.__version__}." in capsys.readouterr().err


def test_the_chosen_checkpoint_is_the_one_that_plays(run):
    def score(checkpoint):
        return evaluate_run(run, Viewing(1, render=False), checkpoint, {})["mean"]

    played = Agent.resume(run, checkpoint="iteration-000006", quiet=True).test(1, render=False)["mean"]
    assert played == score("iteration-000006") != score(None)


@pytest.mark.parametrize("donor", ["", "policy.npz"])
@pytest.mark.parametrize(
    ("key", "value"), [("ACTIVATION", "tanh"), ("NORMALIZE_OBSERVATIONS", False), ("LAYER_NORM", False)]
)
def test_weights_that_would_compute_something_else_are_refused_by_name(run, donor, key, value):
    with pytest.raises(InputError, match=f"(?i)INIT_FROM: .*{key.removeprefix('LAYER_')}"):
        train(INIT_FROM=str(run / donor), **{key: value})


@pytest.mark.parametrize("source", ["run", "format-1"])
def test_defaults_follow_a_key_that_is_changed_on_resuming(source, run, tmp_path):
    if source != "run":
        run = shutil.copytree(ROOT / "tests" / "data" / source, tmp_path / "old")
    config = Agent.resume(run, changes={"LOSS": "impala"}).config
    assert (config.lambda_, config.entropy_loss_coef, config.normalize_advantages) == (1, 0.01, False)


@pytest.mark.slow
def test_a_key_that_was_given_stays_even_if_it_equalled_its_default(tmp_path):
    run = train(tmp_path, eager=True, LAMBDA=0.9, EPISODE_STEPS=16, NUM_ITERATIONS=1).run_dir
    assert Agent.resume(run, changes={"LOSS": "impala"}).config.lambda_ == 0.9
