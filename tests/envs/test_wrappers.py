import gymnasium
import pytest

from ppo import InputError
from ppo.run.plan import make_plan
from tests.acting.policies import roll_out
from tests.runs import hard_toy, toy


def test_wrappers_go_on_in_order_and_a_repeat_stops_at_the_episodes_end():
    wrappers = [
        {"action_repeat": {"steps": 3}},
        {hard_toy("Doubled"): {"factor": 5}},
        {"ClipReward": {"max_reward": 12}},
    ]
    rollout = roll_out(4, ENV_ID=toy("Constant"), MAX_EPISODE_STEPS=7, WRAPPERS=wrappers)
    assert list(rollout.states[:, 0, 0]) == [0, 3, 6, 0]
    assert list(rollout.rewards[:, 0]) == [12, 12, 5, 12]


def test_a_task_with_a_batched_twin_is_wrapped_too():
    assert roll_out(2, ENV_ID="Pendulum-v1", WRAPPERS="TimeAwareObservation").states[1, 0, 3] == 1


@pytest.mark.parametrize(
    ("wrappers", "words"),
    [
        (["ActionRepaet"], "ActionRepeat"),
        (["NormalizeObservation"], "NORMALIZE_OBSERVATIONS"),
        ([{"ActionRepeat": {"times": 2}}], "times.*WRAPPERS"),
        ([{"ActionRepeat": {"steps": 0}}], "1 or more"),
        ([{"ActionRepeat": 4}], "names with values"),
        ([{"ActionRepeat": None, "steps": 4}], "such as"),
    ],
)
def test_a_bad_wrapper_is_named(wrappers, words):
    with pytest.raises(InputError, match=words):
        make_plan({"ENV_ID": "Pendulum-v1", "WRAPPERS": wrappers})


def test_a_vector_takes_none():
    with pytest.raises(InputError, match="WRAPPERS cannot go around a VectorEnv"):
        make_plan({"ENV_ID": "mine", "WRAPPERS": "ActionRepeat"}, lambda: gymnasium.make_vec("CartPole-v1", 2))
