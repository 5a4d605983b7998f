import psutil
import pytest
from numpy.testing import assert_array_equal

from ppo import RunError
from tests.runs import agent, log, toy, train, weights


def workers():
    return [child for child in psutil.Process().children() if "worker.serve(" in " ".join(child.cmdline())]


@pytest.fixture(scope="module")
def unbroken():
    return weights(train(ENV_ID=toy("Faulty")))


@pytest.mark.parametrize(
    ("fault", "logged"),
    [("raise", 'raise ZeroDivisionError("the simulator broke")'), ("die", "Killed"), ("hang", "time.sleep(600)")],
)
@pytest.mark.slow
def test_a_lost_worker_is_replaced_and_the_run_is_none_the_worse(fault, logged, unbroken, tmp_path):
    kwargs = {"fault": fault, "marker": str(tmp_path / "once")}
    timeout = 4 if fault == "hang" else 600
    made = train(tmp_path, ENV_ID=toy("Faulty"), ENV_KWARGS=kwargs, NUM_WORKERS=2, WORKER_TIMEOUT=timeout)
    assert logged in (made.run_dir / "train.log").read_text()
    assert_array_equal(weights(made), unbroken)
    assert workers() == []


@pytest.mark.slow
def test_an_episode_that_crashes_its_replay_too_is_given_up(tmp_path):
    # Each new process crashes at its 100th step, so a replay of 64 steps leaves too few for a rollout.
    made = train(tmp_path, ENV_ID=toy("Faulty"), ENV_KWARGS={"fault": "raise"}, NUM_WORKERS=1, NUM_ITERATIONS=2)
    assert made.statistics["iterations"] == 2
    assert (made.run_dir / "train.log").read_text().count("Replacing it") == 2


@pytest.mark.parametrize(("at", "restarts", "message"), [(1, 10, "3 in a row"), (100, 1, r"RESTARTS \(1\) is spent")])
@pytest.mark.slow
def test_restarts_are_bounded_and_end_with_the_traceback(at, restarts, message):
    params = {"ENV_KWARGS": {"fault": "raise", "at": at}, "MAX_WORKER_RESTARTS": restarts}
    with pytest.raises(RunError, match=rf"(?s){message}.*Traceback.*the simulator broke"):
        train(ENV_ID=toy("Faulty"), NUM_WORKERS=1, **params)
    assert workers() == []


@pytest.mark.slow
def test_a_frozen_worker_is_replaced_though_the_weights_do_not_fit_into_its_pipe(capsys):
    def freeze(statistics):
        if statistics["iterations"] == 1:
            workers()[0].suspend()

    made = agent(eager=True, NUM_WORKERS=1, WORKER_TIMEOUT=3, ACTOR_HU=[256, 256], EPISODE_STEPS=16, NUM_ITERATIONS=2)
    made.train(freeze)
    assert capsys.readouterr().err.count("Replacing it") == 1
    assert (made.statistics["iterations"], workers()) == (2, [])


@pytest.mark.parametrize("is_lasting", [False, True])
@pytest.mark.slow
def test_an_evaluation_that_hangs_is_timed_out_and_training_goes_on(is_lasting, tmp_path):
    # Only an evaluation's copy lives to make 100 steps.
    kwargs = {"fault": "hang", "marker": None if is_lasting else str(tmp_path / "once")}
    params = {"NUM_WORKERS": 1, "WORKER_TIMEOUT": 3, "EPISODE_STEPS": 16, "NUM_ITERATIONS": 1, "EVAL_EVERY": 1}
    made = train(tmp_path, eager=True, ENV_ID=toy("Faulty"), ENV_KWARGS=kwargs, EVAL_EPISODES=1, **params)
    assert "time.sleep(600)" in (made.run_dir / "train.log").read_text()
    assert (len(log(made.run_dir, "eval")), workers()) == (0 if is_lasting else 1, [])
