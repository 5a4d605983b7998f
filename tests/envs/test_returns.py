"""Whatever an environment returns or raises, the message names the environment, the step and the field."""

import numpy as np
import pytest

from ppo import InputError, RunError
from ppo.acting.episodes import EpisodeTracker
from ppo.base import success_rate
from ppo.envs import EnvSource, open_batch, probe
from ppo.envs.making.copies import make_env
from ppo.playing import Player, play
from ppo.run.planning import make_plan
from tests.acting.policies import roll_out
from tests.broken_toys import Broken
from tests.runs import in_file, train

BROKEN = in_file("broken", "Broken")


def train_steps(**kwargs):
    return roll_out(7, ENV_ID=BROKEN, ENV_KWARGS=kwargs, MAX_EPISODE_STEPS=50)


def evaluate(**kwargs):
    source = EnvSource.find(BROKEN, kwargs, 50)
    spaces = probe(source).spaces
    return play(open_batch(source, spaces), Player(spaces, None), 0)


@pytest.mark.parametrize("use", [train_steps, evaluate])
@pytest.mark.parametrize(
    ("kwargs", "step", "words"),
    [
        ({"fault": "two rewards"}, 3, r"reward is \[.*Return one number"),
        ({"fault": "no reward"}, 3, "reward is None"),
        ({"fault": "three values"}, 3, r"step\(\) returned 3 values"),
        ({"fault": "nothing"}, 3, r"step\(\) returned None"),
        ({"fault": "list info"}, 3, r"info is \[1\]. Return a dict"),
        ({"fault": "two flags"}, 3, r"terminated is \[True, False\]"),
        ({"fault": "text flag"}, 3, "terminated is 'False'"),
        ({"fault": "text observation"}, 3, "observation is missing or is not made of numbers"),
        ({"fault": "wrong shape"}, 3, r"observation has shape \(1, 2\)"),
        ({"fault": "nan"}, 3, r"observation\[1\] is NaN"),
        ({"success": "False"}, 6, r"info\['success'\] is 'False'"),
        ({"success": [True, False]}, 6, r"info\['success'\] is \[True, False\]"),
    ],
)
def test_an_odd_return_is_one_line(use, kwargs, step, words):
    with pytest.raises(RunError, match=f"Broken.*, at step {step} of .*{words}") as caught:
        use(**kwargs)
    assert "\n" not in str(caught.value)


def test_a_success_of_nan_is_named_and_a_fraction_is_averaged():
    with pytest.raises(RunError, match=r"info\['success'\] is nan"):
        roll_out(7, lambda: Broken(success=np.nan))
    ended = EpisodeTracker(2).add(train_steps(success=0.1))
    assert success_rate([episode.success for _, episode in ended]) == evaluate(success=0.1)[0].success == 0.1


def test_a_reward_too_large_for_float32_is_the_environments_fault():
    with pytest.raises(RunError, match=r"at step 3 of its episode 1: reward is 1e\+39"):
        train_steps(fault="huge reward")


def test_a_reset_without_its_info_is_not_blamed_on_the_observation():
    with pytest.raises(InputError, match=r"Broken, at its first reset: reset\(\) returned None as its info"):
        train_steps(fault="reset info")


@pytest.mark.parametrize("params", [{}, {"ISOLATE_ENVS": True}])
def test_an_exception_shows_the_users_frames_and_none_of_ours(params):
    with pytest.raises(
        RunError, match=r"Broken \(environment 0\), at step 3 of its episode 1, raised KeyError"
    ) as caught:
        roll_out(7, ENV_ID=BROKEN, ENV_KWARGS={"fault": "raises"}, MAX_EPISODE_STEPS=50, **params)
    files = [line.split('"')[1] for line in str(caught.value).splitlines() if line.startswith("  File")]
    assert files == [BROKEN.rpartition(":")[0]] * 2
    assert '{}["gear"]' in str(caught.value)


def test_a_caller_can_still_catch_the_environments_own_exception():
    with pytest.raises(KeyError):
        train(ENV_ID=BROKEN, ENV_KWARGS={"fault": "raises"})


def test_an_isolated_copy_that_dies_is_named():
    with pytest.raises(RunError, match=r"at step 3 .*exited with status 7"):
        roll_out(7, ENV_ID=BROKEN, ENV_KWARGS={"fault": "dies"}, ISOLATE_ENVS=True)


def test_an_exception_in_the_constructor_shows_the_users_line_and_blames_no_param():
    with pytest.raises(InputError, match=r'(?s)AssertionError.*in __init__\s+assert fault != "constructor"') as caught:
        train_steps(fault="constructor")
    assert "ENV_" not in str(caught.value)


def test_a_number_given_as_text_stays_text_and_is_named_when_it_fails():
    assert make_env(make_plan({"ENV_ID": "Pendulum-v1", "ENV_KWARGS": {"g": "9.8"}}).source).unwrapped.g == "9.8"
    with pytest.raises(RunError, match=r'TypeError.*ENV_KWARGS gives g as the text "9.8"'):
        roll_out(2, ENV_ID="Pendulum-v1", ENV_KWARGS={"g": "9.8"})
