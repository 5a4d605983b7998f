import re
import time

import psutil
import pytest
from numpy.testing import assert_array_equal

from ppo import RunError
from tests.runs import agent, log, toy, train, weights

WORKER_TIMEOUT = 120
"""No healthy worker is silent for this long, even on a busy machine. `hurry_while` spares the tests the wait."""
EVALUATION_TIMEOUT = 10
"""The wait for an evaluation's copy cannot be hurried, so this passes on the real clock."""


@pytest.fixture
def hurry_while(monkeypatch):
    """`hurry_while(is_stuck)` makes `time.monotonic` leap by a whole timeout at each reading while `is_stuck()`."""
    real_clock = time.monotonic

    def hurry(is_stuck):
        skipped = 0

        def clock():
            nonlocal skipped
            if is_stuck():
                skipped += WORKER_TIMEOUT
            return real_clock() + skipped

        monkeypatch.setattr(time, "monotonic", clock)

    return hurry


@pytest.fixture(scope="module")
def unbroken():
    return weights(train(ENV_ID=toy("Faulty")))


@pytest.mark.parametrize(
    ("fault", "logged"), [("raise", 'raise ZeroDivisionError("the simulator broke")'), ("die", "Killed")]
)
@pytest.mark.slow
def test_a_lost_worker_is_replaced_and_the_run_is_none_the_worse(fault, logged, unbroken, new_children, tmp_path):
    kwargs = {"fault": fault, "marker": str(tmp_path / "once")}
    made = train(tmp_path, ENV_ID=toy("Faulty"), ENV_KWARGS=kwargs, NUM_WORKERS=2)
    assert logged in (made.run_dir / "train.log").read_text()
    assert_array_equal(weights(made), unbroken)
    assert new_children() == []


@pytest.mark.slow
def test_a_hung_worker_is_replaced_and_the_log_shows_where_it_hung(unbroken, hurry_while, new_children, tmp_path):
    ledger = tmp_path / "ledger"
    ledger.touch()

    def is_hanging():
        entry = re.search(r"hanging (\d+)\n", ledger.read_text())
        return entry is not None and psutil.pid_exists(int(entry[1]))

    hurry_while(is_hanging)
    kwargs = {"fault": "hang", "marker": str(tmp_path / "once"), "ledger": str(ledger)}
    made = train(tmp_path, ENV_ID=toy("Faulty"), ENV_KWARGS=kwargs, NUM_WORKERS=1, WORKER_TIMEOUT=WORKER_TIMEOUT)
    messages = (made.run_dir / "train.log").read_text()
    assert messages.count("hung past WORKER_TIMEOUT (120 s)") == 1
    assert "time.sleep(600)" in messages
    assert_array_equal(weights(made), unbroken)
    assert new_children() == []


@pytest.mark.slow
def test_an_episode_that_crashes_its_replay_too_is_given_up(tmp_path):
    # Each new process crashes at its 100th step, so a replay of 64 steps leaves too few for a rollout.
    made = train(tmp_path, ENV_ID=toy("Faulty"), ENV_KWARGS={"fault": "raise"}, NUM_WORKERS=1, NUM_ITERATIONS=2)
    assert made.statistics["iterations"] == 2
    assert (made.run_dir / "train.log").read_text().count("Replacing it") == 2


@pytest.mark.parametrize(("at", "restarts", "message"), [(1, 10, "3 in a row"), (100, 1, r"RESTARTS \(1\) is spent")])
@pytest.mark.slow
def test_restarts_are_bounded_and_end_with_the_traceback(at, restarts, message, new_children):
    params = {"ENV_KWARGS": {"fault": "raise", "at": at}, "MAX_WORKER_RESTARTS": restarts}
    with pytest.raises(RunError, match=rf"(?s){message}.*Traceback.*the simulator broke"):
        train(ENV_ID=toy("Faulty"), NUM_WORKERS=1, **params)
    assert new_children() == []


@pytest.mark.slow
def test_a_frozen_worker_is_replaced_though_the_weights_do_not_fit_into_its_pipe(hurry_while, new_children, capsys):
    def freeze(statistics):
        if statistics["iterations"] == 1:
            (worker,) = new_children()
            worker.suspend()
            hurry_while(worker.is_running)

    params = {"NUM_WORKERS": 1, "WORKER_TIMEOUT": WORKER_TIMEOUT, "EPISODE_STEPS": 16, "NUM_ITERATIONS": 2}
    made = agent(eager=True, ACTOR_HU=[256, 256], **params)
    made.train(freeze)
    assert capsys.readouterr().err.count("Replacing it") == 1
    assert made.statistics["iterations"] == 2
    assert new_children() == []


@pytest.mark.parametrize("is_lasting", [False, pytest.param(True, marks=pytest.mark.long)])
@pytest.mark.slow
def test_an_evaluation_that_hangs_is_timed_out_and_training_goes_on(is_lasting, new_children, tmp_path):
    # Only an evaluation's copy lives to make 100 steps.
    kwargs = {"fault": "hang", "marker": None if is_lasting else str(tmp_path / "once")}
    params = {"NUM_WORKERS": 1, "WORKER_TIMEOUT": EVALUATION_TIMEOUT, "EPISODE_STEPS": 16, "NUM_ITERATIONS": 1}
    params |= {"EVAL_EVERY": 1, "EVAL_EPISODES": 1}
    made = train(tmp_path, eager=True, ENV_ID=toy("Faulty"), ENV_KWARGS=kwargs, **params)
    assert "time.sleep(600)" in (made.run_dir / "train.log").read_text()
    assert len(log(made.run_dir, "eval")) == (0 if is_lasting else 1)
    assert new_children() == []
