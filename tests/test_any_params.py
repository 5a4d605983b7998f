"""Whatever valid values the keys have, a run trains, resumes and is evaluated, or is refused in one line."""

import math
import os
import tempfile

import pytest
from hypothesis import event, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from ppo import Agent, InputError
from ppo.base.activations import ACTIVATIONS
from ppo.config import KEYS, key_of
from ppo.playing import Viewing
from ppo.tools.evaluate import evaluate_run
from tests.runs import hard_toy, toy, weights

one_of, flag, small = st.sampled_from, st.booleans(), st.integers(1, 4)
share, sizes = one_of([0, 1e-3, 0.5, 1]), st.lists(st.integers(1, 8), max_size=2)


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
}
NOT_DRAWN = {"ENV_ID", "ENV_KWARGS", "EXP_NAME", "NUM_ITERATIONS", "DEVICE", "RAY_ADDRESS", "ACTOR_BODY", "CRITIC_BODY"}
NOT_DRAWN |= {"WRAPPERS", "INIT_FROM", "INIT_EXCLUDE", "PRETRAIN_FROM", "PRETRAIN_EPOCHS"}
NOT_DRAWN |= {"CURRICULUM", "CRITIC_ONLY", "EVAL_ENV_KWARGS", "TRACKERS"}


def test_every_key_is_drawn_or_left_out_on_purpose():
    assert {*ALWAYS, *SOMETIMES, *NOT_DRAWN} == set(map(key_of, KEYS))


@pytest.mark.slow
@settings(max_examples=int(os.environ.get("PARAMS_DRAWS", "8")))
@given(one_of(TASKS), st.fixed_dictionaries(ALWAYS, optional=SOMETIMES))
@pytest.mark.long
def test_any_params_train_resume_and_evaluate_or_are_refused(task, params):
    params = task | params | {"NUM_ITERATIONS": 3}
    with tempfile.TemporaryDirectory() as runs:
        try:
            made, refusal = Agent(params, train_history_path=runs, eager=True, quiet=True), None
        except InputError as error:
            refusal = str(error)
        event(f"refused: {refusal[:30]}" if refusal else "trained")
        if refusal:
            assert "\n" not in refusal
            assert any(key in refusal for key in params)
            assert os.listdir(runs) == []
            return
        made.train(lambda statistics: statistics["iterations"] == 2)
        state = made.get_state()
        (resumed := Agent.resume(made.run_dir, eager=True, quiet=True)).train()
        assert resumed.statistics["iterations"] == 3 or made.config.max_policy_lag
        assert math.isfinite(evaluate_run(made.run_dir, Viewing(1, render=False), None, {})["mean"])
        if not made.config.max_policy_lag:
            made.set_state(state)
            made._home = None
            made.train()
            assert_array_equal(weights(resumed), weights(made))
