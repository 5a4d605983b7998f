"""Whatever valid values the keys have, a run trains, resumes and is evaluated, or is refused in one line."""

import math
import os
import tempfile
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from ppo import Agent, InputError
from ppo.base.activations import ACTIVATIONS
from ppo.config import KEYS, key_of
from ppo.config.adapting import PARTS
from ppo.playing import Viewing
from ppo.tools.evaluate import evaluate_run
from tests.runs import hard_toy, toy, weights

DRAWS = int(os.environ.get("PARAMS_DRAWS", "8"))

one_of = st.sampled_from
flag = st.booleans()
small = st.integers(1, 4)
share = one_of([0, 1e-3, 0.5, 1])
sizes = st.lists(st.integers(1, 8), max_size=2)


def scheduled(values):
    return values | st.lists(values, min_size=2, max_size=2)


TASKS = [
    {"ENV_ID": "Pendulum-v1"},
    {"ENV_ID": "CartPole-v1"},
    {"ENV_ID": "FrozenLake-v1", "WRAPPERS": [{"ActionRepeat": {"steps": 2}}]},
    {"ENV_ID": hard_toy("Everything")},
    {"ENV_ID": toy("Cue"), "ENV_KWARGS": {"actions": "multi-discrete", "observations": "dict"}},
    {"ENV_ID": toy("Cue"), "ENV_KWARGS": {"actions": "unbounded", "observations": "float64"}},
]
ALWAYS = {
    "EPISODE_STEPS": st.integers(1, 24),
    "NUM_TRAIN_EPOCHS": st.integers(1, 2),
    "MINIBATCH_SIZE": st.integers(6, 40),
    "MAX_EPISODE_STEPS": st.integers(1, 12),
    "NUM_WORKERS": one_of([0, 0, 0, 1, 2]),
    "SEED": st.integers(0, 2**32),
    "ISOLATE_ENVS": one_of([False, False, False, None]),
}
SOMETIMES = {
    "SHARE_CONVOLUTIONS": st.booleans(),
    **dict.fromkeys(["ACTOR_HU", "CRITIC_HU"], sizes),
    **dict.fromkeys(["FRAME_STACK", "RECURRENT_UNITS", "NUM_ENVS", "QUEUE_SIZE", "RHO_BAR"], small),
    **dict.fromkeys(["PLOT_INTERVAL", "SAVE_EVERY", "EVAL_EVERY", "EVAL_EPISODES", "MAX_WORKER_RESTARTS"], small),
    **dict.fromkeys(["LAYER_NORM", "BATCH_ENVS", "RECOMPUTE_ADVANTAGES", "SCALE_REWARDS"], flag),
    **dict.fromkeys(["NORMALIZE_OBSERVATIONS", "NORMALIZE_ADVANTAGES", "DAMP_SPARSE_OBSERVATIONS"], flag),
    **dict.fromkeys(["REUSE_ROLLOUTS", "TRAIN_TIME_LIMIT"], small),
    **dict.fromkeys(["LAMBDA", "VALUE_LOSS_COEF", "BOUND_LOSS_COEF", "NOISE_BETA", "C_BAR"], share),
    **dict.fromkeys(["GAMMA", "CLIP", "ENTROPY_LOSS_COEF"], scheduled(share)),
    **dict.fromkeys(["ACTOR_LR", "CRITIC_LR"], scheduled(one_of([0, 1e-4, 1e-2]))),
    **dict.fromkeys(["MAX_GRAD_NORM", "TARGET_KL", "KEEP_EVERY_HOURS"], one_of([None, 1e-9, 1])),
    **dict.fromkeys(["ADAPT", "STAGGER_EPISODES"], flag),
    "NOT_ADAPTED": st.lists(one_of(list(PARTS)), unique=True),
    "ACTIVATION": one_of(list(ACTIVATIONS)),
    "RECURRENT": one_of([None, "gru", "lstm"]),
    "SEQUENCE_LENGTH": st.integers(2, 30),
    "CONV_LAYERS": st.lists(st.lists(small, min_size=3, max_size=3), min_size=1, max_size=2),
    "LOG_STD": scheduled(one_of([-3, 0, 3])),
    "MAX_POLICY_LAG": one_of([0, 0, 2]),
    "LOSS": one_of(["clipped", "impala"]),
    "KEEP_CHECKPOINTS": st.integers(2, 3),
    "WORKER_TIMEOUT": one_of([None, 300]),
    "LOG_INFO": one_of([True, False, ["a"]]),
    "SCORE_THRESHOLD": st.just(1e9),
    "TOTAL_STEPS": st.just(1000),
    "BASELINE": st.just("random"),
}
NOT_DRAWN = {"ENV_ID", "ENV_KWARGS", "EXP_NAME", "NUM_ITERATIONS", "DEVICE", "RAY_ADDRESS", "ACTOR_BODY", "CRITIC_BODY"}
NOT_DRAWN |= {"WRAPPERS", "INIT_FROM", "INIT_EXCLUDE", "PRETRAIN_FROM", "PRETRAIN_EPOCHS"}
NOT_DRAWN |= {"CURRICULUM", "CRITIC_ONLY", "EVAL_ENV_KWARGS", "TRACKERS"}


def test_every_key_is_drawn_or_left_out_on_purpose():
    assert {*ALWAYS, *SOMETIMES, *NOT_DRAWN} == set(map(key_of, KEYS))


def check_refusal(message, params, runs_dir):
    """A refusal is one line, names a key that was given, and leaves no folder behind."""
    assert "\n" not in message
    assert any(key in message for key in params)
    assert os.listdir(runs_dir) == []


def check_training(agent):
    """Stop a run of three iterations after two. Its resume must end where the agent itself would have."""
    agent.train(lambda statistics: statistics["iterations"] == 2)
    state = agent.get_state()
    resumed = Agent.resume(agent.run_dir, eager=True, quiet=True)
    resumed.train()
    results = evaluate_run(agent.run_dir, Viewing(1, render=False), None, {})
    assert math.isfinite(results["mean"])
    if agent.config.max_policy_lag:  # Such a run depends on timing.
        return
    assert resumed.statistics["iterations"] == 3
    agent.set_state(state)
    agent._home = None
    agent.train()
    assert_array_equal(weights(resumed), weights(agent))


@pytest.mark.slow
@pytest.mark.long
def test_most_params_train_resume_and_evaluate_and_the_rest_are_refused():
    outcomes = Counter()

    @settings(max_examples=DRAWS)
    @given(one_of(TASKS), st.fixed_dictionaries(ALWAYS, optional=SOMETIMES))
    def try_params(task, drawn):
        params = task | drawn | {"NUM_ITERATIONS": 3}
        with tempfile.TemporaryDirectory() as runs_dir:
            try:
                agent = Agent(params, train_history_path=runs_dir, eager=True, quiet=True)
            except InputError as error:
                check_refusal(str(error), params, runs_dir)
                outcomes[str(error)] += 1
                return
            check_training(agent)
            outcomes["trained"] += 1

    try_params()
    # Each value is good on its own, and few clash, as a lag does with no workers.
    assert outcomes["trained"] >= DRAWS / 2, outcomes
