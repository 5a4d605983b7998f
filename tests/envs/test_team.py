import imageio.v3 as iio
import pettingzoo
import pytest
from numpy.testing import assert_array_equal

from ppo import InputError, load_policy
from ppo.acting.episodes import EpisodeTracker
from ppo.playing import Viewing, watch
from ppo.run.planning import make_plan
from tests.acting.policies import roll_out
from tests.runs import in_file, log, train, weights

SHIFTS = in_file("group", "Shifts")


@pytest.mark.parametrize("is_isolated", [False, True])
def test_only_the_steps_at_which_an_agent_is_present_count(is_isolated):
    rollout = roll_out(14, ENV_ID=SHIFTS, NUM_ENVS=6, ISOLATE_ENVS=is_isolated)
    shifts = [[1, 1, 0, 0, 0, 0, 0], [1, 1, 1, 1, 1, 1, 0], [0, 1, 1, 1, 0, 0, 0]]  # The seventh step is the reset.
    assert_array_equal(rollout.is_real.T, [shift * 2 for shift in shifts] * 2)
    for row in range(6):
        assert (rollout.states[rollout.is_real[:, row], row].argmax(axis=1) == row % 3).all()
    assert sorted(episode.length for _, episode in EpisodeTracker(6).add(rollout)) == [2] * 4 + [3] * 4 + [6] * 4


def test_a_time_limit_truncates_every_agent():
    rollout = roll_out(3, ENV_ID=SHIFTS, NUM_ENVS=3, MAX_EPISODE_STEPS=3)
    assert (rollout.dones[2].tolist(), rollout.terminated[2].any()) == ([False, True, True], False)


@pytest.mark.slow
def test_agents_learn_one_policy_and_each_acts_and_is_scored_for_itself(tmp_path):
    params = {"ENV_ID": SHIFTS, "NUM_ENVS": 9, "NUM_ITERATIONS": 15, "ACTOR_LR": 0.01, "EVAL_EVERY": 15, "GAMMA": 0.5}
    made = train(tmp_path, **params)
    assert_array_equal(weights(made), weights(train(**params, NUM_WORKERS=2)))
    assert log(made.run_dir, "eval")["mean"][0] == pytest.approx(11 / 3)
    viewing = Viewing(2, video=tmp_path / "team.gif")
    assert watch(load_policy(made.run_dir), made._run.plan.source, viewing, None, print)["scores"] == [2, 6, 3] * 2
    assert iio.imread(viewing.video, index=None)[:6, 0, 0, 0].tolist() == [0, 40, 100, 140, 180, 200]


def test_num_envs_is_rounded_up_to_whole_worlds():
    plan = make_plan({"ENV_ID": SHIFTS, "NUM_ENVS": 4, "NUM_WORKERS": 0, "EPISODE_STEPS": 60, "ISOLATE_ENVS": False})
    assert (plan.config.num_envs, plan.notes) == (
        6,
        ("NUM_ENVS counts agents, and is rounded up to 6: 3 in each copy.",),
    )


@pytest.mark.parametrize(
    ("params", "words"),
    [
        ({"ENV_ID": in_file("group", "in_turns")}, "AECEnv.*not supported.*aec_to_parallel"),
        ({"ENV_KWARGS": {"odd_one": True}}, r"same action_space. But a has Discrete\(3\), and c has Discrete\(4\)"),
        ({"WRAPPERS": "ClipAction"}, "WRAPPERS cannot go around a PettingZoo"),
    ],
)
def test_other_kinds_are_refused_by_name(params, words):
    with pytest.raises(InputError, match=words):
        make_plan({"ENV_ID": SHIFTS, "ISOLATE_ENVS": False} | params)


@pytest.mark.parametrize("env_id", ["pettingzoo.classic.tictactoe.tictactoe:env", "classic/chess-v6"])
def test_a_turn_based_game_is_not_supported_and_no_conversion_is_offered(env_id):
    with pytest.raises(InputError, match=r"turn-based.*not supported") as refusal:
        make_plan({"ENV_ID": env_id, "ISOLATE_ENVS": False})
    assert "parallel" not in str(refusal.value)


def test_the_remedy_for_a_game_whose_agents_can_act_at_once_works():
    with pytest.raises(InputError, match="not supported") as refusal:
        make_plan({"ENV_ID": "pettingzoo.classic.rps.rps:env", "ISOLATE_ENVS": False})
    offered = str(refusal.value).split('"')[1]
    assert make_plan({"ENV_ID": offered, "ISOLATE_ENVS": False}).batching.shape.agents == 2


@pytest.mark.parametrize("env_id", ["sisl/pursuit-v6", "sisl/pursuit_v6", "sisl/pursuit"])
def test_pettingzoos_registry_ids_are_found(env_id):
    plan = make_plan({"ENV_ID": env_id, "ISOLATE_ENVS": False})
    assert plan.source.name == "sisl/pursuit-v6"
    assert plan.batching.shape.agents == 8  # Its documented number of pursuers.


def test_an_id_that_the_user_registered_with_pettingzoo_keeps_its_limit(monkeypatch):
    spec = pettingzoo.EnvSpec("mine/hands-v0", "pettingzoo.classic.rps.rps:parallel_env", max_cycles=3)
    monkeypatch.setitem(pettingzoo.parallel_registry, spec.id, spec)
    assert roll_out(3, ENV_ID="mine/hands-v0").dones[:, 0].tolist() == [False, False, True]
