from contextlib import closing

import numpy as np
import pytest

from ppo import Agent, InputError, RunError
from ppo.acting.collectors import start_collector
from ppo.acting.episodes import EpisodeTracker
from ppo.run.planning import make_plan
from tests.acting.policies import fixed_policy
from tests.killing import wait_until
from tests.runs import log, toy, train


def start(env_id, **params):
    plan = make_plan({"ENV_ID": env_id, "SEED": 1, "NUM_ENVS": 2, "NUM_WORKERS": 2, "ISOLATE_ENVS": False} | params)
    tracker = EpisodeTracker(plan.config.num_envs)
    return plan.spaces, tracker, closing(start_collector(plan.task, plan.config, tracker, print))


@pytest.mark.parametrize(("lag", "queue", "ahead"), [(3, None, 3), (9, 1, 2)])
def test_a_slow_learner_holds_the_actors_back(lag, queue, ahead):
    # With a queue of 1, one trajectory waits in it and one at its worker.
    spaces, _, collector = start(toy("Constant"), NUM_WORKERS=1, MAX_POLICY_LAG=lag, QUEUE_SIZE=queue)
    with collector as collector:
        rollouts = []
        for version in range(6):  # Each policy's version shows in its actions.
            rollouts.append(collector.collect(fixed_policy(spaces, output=version, log_std=-9), 3, version))
            wait_until(lambda: len(collector._waiting) >= ahead)
            with collector._changed:  # The dispatcher queues a share and hands out more work under this one lock.
                assert (len(collector._waiting), collector._playing) == (ahead, {})
    for version, rollout in enumerate(rollouts):
        assert round(rollout.actions[0, 0, 0]) == version - rollout.lags[0] == max(version - ahead, 0)
        assert rollout.states[0, 0, 0] == 3 * version
    assert rollouts[-1].queue_depth == (queue or lag)
    assert rollouts[0].actions[0, 0] != rollouts[1].actions[0, 0]


def test_a_late_trajectory_is_dropped_but_its_scores_count(tmp_path):
    gate = tmp_path / "gate"
    spaces, tracker, collector = start(
        toy("Gated"), ENV_KWARGS={"gate": str(gate)}, MAX_POLICY_LAG=1, MAX_EPISODE_STEPS=5
    )
    with collector as collector:
        wait_until(gate.with_suffix(".both").exists)
        ended, version = [], 0
        while not (rollout := collector.collect(fixed_policy(spaces), 3, version)).dropped:
            ended += tracker.add(rollout)
            version += 1
            if version == 4:
                gate.touch()
    ended += tracker.add(rollout)
    assert (len(rollout), len(rollout.samples(rollout.rewards))) == (9, 6)
    assert rollout.lags[rollout.is_dropped] > 1
    assert {episode.score for _, episode in ended} == {5}
    assert 5 * len(ended) + sum(episode.length for episode in tracker.ongoing) == 6 * version + 9


@pytest.mark.parametrize(
    ("loss", "actions"),
    [
        pytest.param("clipped", "box", marks=pytest.mark.long),
        ("impala", "box"),
        pytest.param("impala", "multi-discrete", marks=pytest.mark.long),
    ],
)
@pytest.mark.slow
def test_both_losses_learn_with_lag_and_resume(loss, actions, new_children, tmp_path):
    params = {
        "ENV_KWARGS": {"actions": actions},
        "LOSS": loss,
        "ACTOR_LR": 0.002,
        "CRITIC_LR": 0.02,
        "NUM_ITERATIONS": 30,
    }
    run = train(tmp_path, ENV_ID=toy("Cue"), NUM_WORKERS=2, MAX_POLICY_LAG=2, **params).run_dir
    resumed = Agent.resume(run, changes={"NUM_ITERATIONS": 60}, quiet=True)
    resumed.train()
    assert 0 < log(run, "loss").policy_lag.max() <= 2
    assert list(log(run, "loss").index) == list(range(60))
    assert np.mean(resumed.test(10, render=False)["scores"]) > -0.1
    assert new_children() == []


@pytest.mark.slow
def test_a_crashed_actor_is_replaced_and_a_fault_stops_the_run(new_children, tmp_path):
    params = {"ENV_ID": toy("Faulty"), "NUM_WORKERS": 2, "MAX_POLICY_LAG": 1, "NUM_ITERATIONS": 12}
    run = train(tmp_path, ENV_KWARGS={"fault": "die", "marker": str(tmp_path / "once")}, **params).run_dir
    assert "Replacing it" in (run / "train.log").read_text()
    assert set(log(run, "score").length) == {200}
    with pytest.raises(RunError, match="NaN"):
        train(ENV_KWARGS={"fault": "nan"}, **params)
    assert new_children() == []


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"NUM_WORKERS": 0}, "needs workers"),
        ({"NUM_WORKERS": 3, "NUM_ENVS": 4}, "multiple"),
        ({"C_BAR": 2}, "above RHO_BAR"),
    ],
)
def test_what_cannot_run_ahead_is_refused(params, message):
    with pytest.raises(InputError, match=message):
        make_plan({"ENV_ID": "CartPole-v1", "MAX_POLICY_LAG": 1} | params)
