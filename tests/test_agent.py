import json
import subprocess
import sys

import gymnasium
import nbformat
import numpy as np
import pytest
from nbclient import NotebookClient
from numpy.testing import assert_allclose, assert_array_equal
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from ppo import Agent, InputError, load_policy
from ppo.networks import Actor
from tests import toys
from tests.runs import SHORT, agent, log, toy, train, weights


@pytest.mark.parametrize(
    ("actions", "observations"),
    [
        ("box", "box"),
        ("lopsided", "float64"),
        ("unbounded", "box"),
        ("discrete", "discrete"),
        ("multi-discrete", "dict"),
        ("multi-binary", "box"),
    ],
)
@pytest.mark.slow
def test_every_head_learns_the_known_answer(actions, observations, tmp_path):
    kwargs = {"actions": actions, "observations": observations}
    params = {"NUM_ITERATIONS": 40, "NUM_TRAIN_EPOCHS": 4, "ACTOR_LR": [0.01, 0], "CRITIC_LR": 0.01}
    run = train(tmp_path, ENV_ID=toy("Cue"), ENV_KWARGS=kwargs, **params).run_dir
    policy, env = load_policy(run), toys.Cue(**kwargs)
    for cue in (0, 1):
        assert_allclose(policy.act(env.show(cue)), env.answers[cue], atol=0.15)
    assert log(run, "score").success[-100:].mean() > log(run, "score").success[:100].mean()
    assert log(run, "loss").success_rate.iloc[-1] == log(run, "score").success[-100:].mean()


@pytest.mark.parametrize(
    ("params", "state", "value"),
    [
        # Reward 1 for ever, cut every 5 steps, gamma 0.9: the value is 10, not the 5-step sum.
        ({"MAX_EPISODE_STEPS": 5, "ENV_KWARGS": {"blind": True}}, 3, 10),
        # The same episode, really ending, and with a gamma that has risen to 0.9: 1 + 0.9 + 0.81 + 0.729 + 0.6561.
        ({"ENV_KWARGS": {"ends_at": 5}, "GAMMA": [0.5, 0.9, 0, 2000]}, 0, 4.0951),
    ],
)
@pytest.mark.slow
def test_a_time_limit_is_not_a_terminal_state(params, state, value):
    params = {"GAMMA": 0.9, "NUM_ITERATIONS": 70, "NUM_TRAIN_EPOCHS": 10, "CRITIC_LR": [0.02, 0]} | params
    made = train(ENV_ID=toy("Constant"), **params)
    assert float(made.critic(np.array([[state]]))[0, 0]) == pytest.approx(value, abs=0.1)


@pytest.mark.parametrize(("steps", "minibatch", "envs"), [(65, 64, 1), (1, 64, 1), (10, 1, 4)])
@pytest.mark.slow
def test_any_rollout_and_minibatch_sizes_give_finite_losses(steps, minibatch, envs):
    made = train(EPISODE_STEPS=steps, MINIBATCH_SIZE=minibatch, NUM_ENVS=envs)
    assert len(made.actor_loss_history) == 4
    assert np.isfinite([made.actor_loss_history, made.critic_loss_history]).all()


@pytest.mark.slow
def test_a_seed_fixes_the_weights_however_many_workers_there_are():
    inline, in_workers, other_seed = train(), train(NUM_WORKERS=3), train(SEED=2)
    assert_array_equal(weights(inline), weights(in_workers))
    assert inline.score_history == in_workers.score_history != other_seed.score_history


@pytest.mark.slow
def test_the_run_stops_once_enough_scores_average_above_the_threshold():
    params = SHORT | {"ENV_ID": toy("Constant"), "MAX_EPISODE_STEPS": 64}  # Four scores of 64 an iteration.
    for threshold, iterations in ((63.9, 3), (64, 4)):
        made = Agent(params, score_thresh=threshold, plot_interval=10, train_history_path=False, quiet=True)
        made.train()
        assert made.statistics["iterations"] == iterations


@pytest.mark.slow
def test_target_kl_cuts_the_epochs_short_and_schedules_are_logged(tmp_path):
    losses = log(train(tmp_path, TARGET_KL=1e-9, NUM_TRAIN_EPOCHS=5, CLIP=[0.3, 0.1, 256, 768]).run_dir, "loss")
    assert list(losses.epochs) == [1] * 4
    assert_allclose(losses["clip"], [0.3, 0.3, 0.2, 0.1])


def test_the_run_folder_holds_what_the_docs_say(trained):
    run = trained.run_dir
    assert run.parts[-2:] == ("Pendulum-v1", "test")
    assert (run / "loss_logs.csv").read_text().startswith(",actor loss,critic_loss,steps,seconds,entropy,approx_kl,")
    assert (run / "score_logs.csv").read_text().startswith(",scores,steps,length,success\n")
    assert list(log(run, "loss")["actor loss"]) == trained.actor_loss_history
    assert list(log(run, "score").scores) == trained.score_history
    # The copies are cut at steps 256, 306, 356 and 406 of 512. All but the third play two whole episodes.
    assert list(log(run, "score").length) == [200] * 7
    assert list(log(run, "eval").steps) == [1024, 2048]
    assert (run / "progress.png").read_bytes().startswith(b"\x89PNG")
    scalars = EventAccumulator(str(run / "tensorboard")).Reload().Scalars("train/critic_loss")
    assert_allclose([event.value for event in scalars], trained.critic_loss_history, rtol=1e-6)
    assert (trained.statistics["episodes"], trained.statistics["steps"]) == (7, 2048)


def test_the_saved_weights_and_policy_act_alike_on_raw_observations(trained):
    actor, observation = Actor(3, 1, [16], activation="elu", layer_norm=True), np.array([0.6, 0.8, -7.0], "f")
    actor.load_weights(trained.run_dir / "actor.weights.h5")
    code = "import ppo, sys; print(*ppo.load_policy(sys.argv[1]).act([0.6, 0.8, -7]), 'tensorflow' in sys.modules)"
    action, has_tensorflow = subprocess.check_output([sys.executable, "-c", code, trained.run_dir], text=True).split()
    assert has_tensorflow == "False"
    for network in (actor, trained.actor):  # Pendulum's torque lies between -2 and 2.
        assert float(action) == pytest.approx(2 * float(network(observation[None])[1].mean()[0, 0]), abs=1e-6)


@pytest.mark.parametrize("options", [{}, {"activation": "elu"}, {"activation": "tanh", "layer_norm": True}], ids=str)
def test_saved_weights_are_refused_by_a_network_that_would_compute_something_else(trained, options):
    with pytest.raises(ValueError, match='activation="elu", layer_norm=True'):
        Actor(3, 1, [16], **options).load_weights(trained.run_dir / "actor.weights.h5")


@pytest.mark.slow
def test_run_config_repeats_the_run_and_never_overwrites_it(trained, tmp_path):
    recorded = trained.run_dir / "run_config.json"
    assert json.loads(recorded.read_text())["duration of an episode"] == 256
    with pytest.raises(InputError, match=r"already holds a run.*Agent.resume"):
        Agent(recorded, train_history_path=trained.run_dir.parent.parent).train()
    again = Agent(recorded, train_history_path=tmp_path, quiet=True)
    again.train()
    assert_array_equal(weights(again), weights(trained))


@pytest.mark.slow
def test_the_best_evaluation_keeps_its_policy(tmp_path):
    run = train(tmp_path, EVAL_EVERY=1, EVAL_EPISODES=1, NUM_ITERATIONS=9, ACTOR_LR=0.1, KEEP_CHECKPOINTS=2).run_dir
    evaluations = log(run, "eval")
    best = int(evaluations.iteration[evaluations["mean"][::-1].idxmax()])
    assert best < 9
    observation = [1, 0, 0.3]
    assert load_policy(run, "best").act(observation) == load_policy(run, str(best)).act(observation)
    assert load_policy(run, "best").act(observation) != load_policy(run).act(observation)


@pytest.mark.slow
def test_state_carries_the_whole_agent_and_nothing_is_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    params = {"ACTOR_LR": 1e-3, "CRITIC_LR": 1e-3, "LOG_STD": -0.7}  # No schedule, which would follow the run's length.
    whole, half, rest = train(NUM_ITERATIONS=8, **params), train(**params), agent(NUM_ITERATIONS=8, **params)
    rest.set_state(half.get_state())
    rest.train()
    assert_array_equal(weights(rest), weights(whole))
    assert (rest.score_history, rest.actor_loss_history) == (whole.score_history, whole.actor_loss_history)
    assert len(rest.test(render=False)["scores"]) == 5
    assert list(tmp_path.iterdir()) == []


def test_an_old_gym_object_trains_and_is_tested(tmp_path, capsys):
    made = Agent(SHORT, toys.OldGym(), 1, 2, None, False, None, tmp_path)
    made.train()
    assert set(made.score_history) == {6.0}
    results = made.test()
    assert results.pop("info")["success"] == 1
    assert results == {"mean": 6, "std": 0, "scores": [6] * 5, "lengths": [3] * 5, "success_rate": 1}
    assert "without NUM_ENVS" in capsys.readouterr().err


def test_is_evaluate_loads_a_saved_run(trained, run, tmp_path):
    (tmp_path / "Pendulum-v1").mkdir()
    run.rename(tmp_path / "Pendulum-v1" / "test")
    loaded = Agent(SHORT, gymnasium.make("Pendulum-v1"), 3, 1, is_evaluate=True, train_history_path=tmp_path)
    assert_array_equal(weights(loaded), weights(trained))
    assert loaded.test(episodes=1)["lengths"] == [200]
    assert len(list(loaded.run_dir.glob("*.mp4"))) == 1


def test_wrong_dimensions_are_refused_by_name():
    with pytest.raises(InputError, match=r"obs_dim is 4.*Pass 3"):
        Agent(SHORT, obs_dim=4)


@pytest.mark.parametrize("workers", [0, 2])
@pytest.mark.slow
def test_every_environment_is_closed(workers, tmp_path):
    ledger = tmp_path / "ledger"
    train(ENV_ID=toy("Faulty"), ENV_KWARGS={"ledger": str(ledger)}, NUM_WORKERS=workers, EVAL_EVERY=4, EVAL_EPISODES=1)
    # One is probed, four train, one is evaluated in, and one is for the random play that the verdict compares with.
    assert ledger.read_text().count("made") == ledger.read_text().count("closed") == 1 + 4 + 1 + 1


@pytest.mark.slow
def test_a_script_needs_no_main_guard_and_its_workers_no_tensorflow(tmp_path):
    (tmp_path / "mine.py").write_text(f"""
import sys, gymnasium, tensorflow, ppo
from gymnasium.envs.classic_control import PendulumEnv

class Mine(PendulumEnv):
    def step(self, action):
        assert "tensorflow" not in sys.modules
        return super().step(action)

gymnasium.register("Mine-v0", "__main__:Mine", max_episode_steps=64)
agent = ppo.Agent({SHORT | {"ENV_ID": "Mine-v0", "NUM_WORKERS": 2}!r}, quiet=True)
agent.train()
print(len(agent.score_history))
""")
    assert subprocess.check_output([sys.executable, "mine.py"], cwd=tmp_path, text=True) == "16\n"


@pytest.mark.slow
@pytest.mark.long
def test_a_notebook_redraws_one_plot_in_place(tmp_path):
    source = f"""
import gymnasium
from ppo import Agent
agent = Agent({SHORT | {"NUM_WORKERS": 2}!r}, lambda: gymnasium.make("Pendulum-v1"), plot_interval=1)
agent.train()
print(agent.test(episodes=1)["lengths"])
"""
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source)])
    NotebookClient(notebook, timeout=240, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = notebook.cells[0].outputs
    assert sum("image/png" in output.get("data", {}) for output in outputs) == 1
    assert [output for output in outputs if output.get("name") == "stderr"] == []
    assert "".join(output.get("text", "") for output in outputs).endswith("[200]\n")  # A line may come in parts.
