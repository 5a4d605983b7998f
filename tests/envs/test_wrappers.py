import sys

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.envs.classic_control import PendulumEnv
from numpy.testing import assert_array_equal

from ppo import InputError
from ppo.envs import EnvSource, probe
from ppo.playing import Viewing, watch
from ppo.run.planning import make_plan
from tests import toys
from tests.acting.policies import fixed_policy, roll_out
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
        (["gymnasium.wrappers:NormalizeObservation"], "NORMALIZE_OBSERVATIONS"),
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


class Peeking(gymnasium.ObservationWrapper):
    def observation(self, observation):
        assert self.spec.max_episode_steps == 200
        return np.float32([self.unwrapped.state[0], self.get_wrapper_attr("g"), self.np_random.random()])


@pytest.mark.parametrize(
    "wrapper", [{"StickyAction": {"repeat_action_probability": 0.5}}, "TimeAwareObservation", f"{__file__}:Peeking"]
)
def test_a_wrapper_acts_the_same_by_id_by_class_by_file_and_from_python(wrapper, tmp_path):
    (tmp_path / "task.py").write_text("import gymnasium\nmake = lambda: gymnasium.make('Pendulum-v1')")
    params = {"WRAPPERS": [wrapper], "MAX_EPISODE_STEPS": 200}
    by_id = roll_out(20, ENV_ID="Pendulum-v1", **params).states
    for name in ("gymnasium.envs.classic_control:PendulumEnv", f"{tmp_path}/task.py:make"):
        assert_array_equal(roll_out(20, ENV_ID=name, **params).states, by_id)
    assert_array_equal(roll_out(20, PendulumEnv, **params).states, by_id)


def test_wrappers_that_draw_random_numbers_repeat_around_the_old_api_too():
    first, second = (roll_out(30, toys.OldGym, WRAPPERS=f"{__file__}:Jittered").states for _ in range(2))
    assert_array_equal(first, second)
    assert len(set(first.ravel())) == 60


class Jittered(gymnasium.ObservationWrapper):
    def observation(self, observation):
        return [self.unwrapped.t + self.np_random.random()]


class Ordered(toys.Constant):
    def __init__(self):
        super().__init__()
        self.observation_space = spaces.Dict(place=self.observation_space, orders=spaces.Text(9))

    def observe(self):
        return {"place": super().observe(), "orders": "go"}


def test_spaces_are_judged_after_the_wrappers_and_a_refusal_names_the_field():
    assert roll_out(2, Ordered, WRAPPERS={"FilterObservation": {"filter_keys": ["place"]}}).states[1, 0, 0] == 1
    with pytest.raises(InputError, match=r"observation\['orders'\] is a Text space.*FilterObservation"):
        roll_out(2, Ordered)


PIXELS = ["AddRenderObservation", {"ResizeObservation": {"shape": [8, 12]}}]


def test_pictures_are_resized_from_a_params_file_or_the_package_is_named(monkeypatch):
    images = roll_out(2, ENV_ID=toy("Constant"), WRAPPERS=PIXELS).states["image_0"]
    assert (images.shape[2:], images[1].min(), images[1].max()) == ((8, 12, 3), 10, 10)
    monkeypatch.setitem(sys.modules, "cv2", None)
    with pytest.raises(InputError, match="pip install opencv-python-headless"):
        roll_out(2, ENV_ID=toy("Constant"), WRAPPERS=PIXELS)


def test_an_environment_that_observes_its_pictures_is_filmed_where_a_window_could_open(tmp_path, monkeypatch):
    monkeypatch.setattr("ppo.playing.staging.has_display", lambda: True)
    source = EnvSource.find("CartPole-v1", {"render_mode": "rgb_array"}, 3, wrappers=[{"AddRenderObservation": {}}])
    policy = fixed_policy(probe(source).spaces)
    assert watch(policy, source, Viewing(1), tmp_path, print)["lengths"] == [3]
    assert len(list(tmp_path.glob("*.mp4"))) == 1
