import psutil
import pytest
from numpy.testing import assert_array_equal

from ppo import RunError
from tests.runs import toy, train, weights


def workers():
    return [child for child in psutil.Process().children() if "worker.serve()" in " ".join(child.cmdline())]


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
