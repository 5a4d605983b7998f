import json

import pytest

from ppo import InputError
from ppo.run.planning import load_config, make_plan
from ppo.tools.evaluate import Subject
from tests.runs import ROOT, TINY, agent, in_file, log, toy, train


@pytest.mark.parametrize("path", sorted((ROOT / "configs").iterdir()), ids=lambda path: path.stem)
def test_tuned_params_are_found_by_name(path):
    written, (config, folder) = json.loads(path.read_text()), load_config(path.stem.upper(), {})
    assert (config.env_id, config.total_steps, folder) == (written["ENV_ID"], written["TOTAL_STEPS"], path.parent)
    assert len(config.given()) == len(written)


def test_only_env_id_is_needed():
    config = make_plan({"ENV_ID": "cartpole-V1"}).config
    assert (config.env_id, config.planned_steps) == ("CartPole-v1", 1_000_000)
    assert config.seed != make_plan({"ENV_ID": "CartPole-v1"}).config.seed


def test_the_default_number_of_environments_divides_the_rollout():
    assert make_plan({"ENV_ID": "Pendulum-v1", "EPISODE_STEPS": 100}).config.num_envs == 10


@pytest.mark.parametrize(
    ("params", "note"),
    [
        ({"ENV_ID": "CartPole-v1", "NOISE_BETA": 1}, "NOISE_BETA has no effect"),
        ({"LOG_STD": [0, -1], "ENTROPY_LOSS_COEF": 0.1}, "ENTROPY_LOSS_COEF has no effect"),
        ({"RECURRENT_UNITS": 8}, "RECURRENT_UNITS has no effect unless RECURRENT is set"),
        ({"EPISODE_STEPS": 10, "NUM_ENVS": 4}, "takes 12 steps"),
        ({"NUM_WORKERS": 3, "NUM_ENVS": 2}, "Using 2 workers"),
    ],
)
def test_a_param_that_cannot_be_followed_is_mentioned(params, note):
    (only,) = make_plan({"ENV_ID": "Pendulum-v1"} | params).notes
    assert note in only


def test_the_announced_weights_are_the_networks_own():
    made = agent(ENV_ID="CartPole-v1", ACTOR_HU=[5, 3], LAYER_NORM=True)
    counts = [sum(v.numpy().size for v in network.trainable_variables) for network in (made.actor, made.critic)]
    assert list(made._run.plan.weight_counts) == counts == [5 * 5 + 6 * 3 + 4 * 2 + 2 * (5 + 3), 5 * 16 + 17 + 2 * 16]


@pytest.mark.parametrize(
    ("params", "clip"),
    [({}, 0.1), ({"MAX_POLICY_LAG": 0}, 0.2), ({"CLIP": 0.2}, 0.2), ({"ENV_ID": "Pendulum-v1"}, 0.2)],
)
def test_lagging_choices_are_clipped_more_tightly_by_default(params, clip):
    assert make_plan({"ENV_ID": "CartPole-v1", "MAX_POLICY_LAG": 2} | params).config.clip == clip


def test_the_impala_defaults_win_over_those_for_choices_and_a_given_value_over_both():
    params = {"ENV_ID": "CartPole-v1", "LOSS": "impala"}
    config = make_plan(params).config
    assert (config.lambda_, config.entropy_loss_coef, config.actor_lr.start) == (1, 0.01, 1e-3)
    assert make_plan(params | {"LAMBDA": 0.5}).config.lambda_ == 0.5


def test_an_enormous_network_is_refused_before_it_is_built():
    with pytest.raises(InputError, match="CRITIC_HU has 335,626,241 weights"):
        make_plan({"ENV_ID": "Pendulum-v1", "CRITIC_HU": [8192] * 6, "LAYER_NORM": False})


@pytest.mark.parametrize(
    ("params", "is_scheduled"), [({}, True), ({"ENTROPY_LOSS_COEF": 0.01}, False), ({"SCORE_THRESHOLD": 0}, True)]
)
def test_the_noise_follows_a_schedule_unless_another_key_needs_it_learned(params, is_scheduled):
    log_std = make_plan({"ENV_ID": "Pendulum-v1"} | params).config.as_params()["LOG_STD"]
    assert isinstance(log_std, dict) == is_scheduled


@pytest.mark.parametrize(
    ("params", "notes"),
    [
        ({"SCORE_THRESHOLD": 0}, []),
        (
            {"ENTROPY_LOSS_COEF": 0.01},
            ["ENTROPY_LOSS_COEF needs noise that is learned, so by default LOG_STD is -0.7."],
        ),
        ({"ENTROPY_LOSS_COEF": 0.01, "LOG_STD": 0}, []),
        ({"ENV_ID": "CartPole-v1", "MAX_POLICY_LAG": 1}, ["MAX_POLICY_LAG is above 0, so by default CLIP is 0.1."]),
        ({"NUM_ENVS": 64}, []),
        # 24 steps of each copy, in 32 minibatches.
        ({"NUM_ENVS": 128}, ["NUM_ENVS is 128, so by default EPISODE_STEPS is 3,072."]),
        ({"NUM_ENVS": 512}, ["NUM_ENVS is 512, so by default EPISODE_STEPS is 12,288, MINIBATCH_SIZE is 384."]),
        ({"NUM_ENVS": 256, "EPISODE_STEPS": 256}, []),
    ],
)
def test_a_key_that_changes_the_default_of_another_says_so(params, notes):
    assert list(make_plan({"ENV_ID": "Pendulum-v1"} | params).notes) == notes


@pytest.mark.parametrize("env_id", ["Pendulum-v1", toy("Constant")], ids=["twin", "own"])
def test_a_time_limit_for_training_leaves_evaluations_alone(env_id, tmp_path):
    params = {"MAX_EPISODE_STEPS": 7, "TRAIN_TIME_LIMIT": 3, "NUM_ITERATIONS": 1, "EVAL_EVERY": 1}
    made = train(tmp_path, ENV_ID=env_id, **TINY | params)
    assert (made.statistics["episodes"], *log(made.run_dir, "loss").episode_length) == (8, 3)
    assert made.test(1, render=False)["lengths"] == [7]
    assert Subject.find(made.run_dir, None).source({}).max_episode_steps == 7


def test_a_time_limit_for_training_is_refused_for_a_vector():
    with pytest.raises(InputError, match="TRAIN_TIME_LIMIT cannot cut a VectorEnv"):
        make_plan({"ENV_ID": in_file("group", "Opposites"), "TRAIN_TIME_LIMIT": 3, "ISOLATE_ENVS": False})
