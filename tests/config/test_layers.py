"""Each value of a run knows where it came from, and what the user gave is never dropped."""

import json
import shutil
from collections import Counter
from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ppo
from ppo import InputError
from ppo.config import Config, by_field
from ppo.config.layers import Kind, Layer, Merged
from ppo.reporting.explanation import explanation
from ppo.run.planning import make_plan, prepare_resume
from ppo.storage import RunFolder
from tests.robots.samples import A1
from tests.runs import in_file

PENDULUM = {"ENV_ID": "Pendulum-v1"}


def sources(plan):
    rows = (line.split(None, 1) for line in explanation(plan.config, plan.layers).splitlines()[1:])
    return {key: rest.rpartition("  ")[2] for key, rest in rows}


def test_each_key_is_shown_with_the_layer_that_won(tmp_path):
    params = {"ENV_ID": in_file("hook", "Knowing"), "ENV_KWARGS": {}, "LAMBDA": 0.5, "CLIP": 0.3, "LOSS": "impala"}
    (path := tmp_path / "p.json").write_text(json.dumps(params))
    shown = sources(make_plan(path, changes={"CLIP": 0.1, "ENV_KWARGS.size": 4}))
    assert shown["VALUE_LOSS_COEF"] == "default"
    assert shown["NOISE_BETA"] == "default, as some action is a Box"
    assert shown["NORMALIZE_ADVANTAGES"] == "default, as LOSS is impala"
    assert shown["GAMMA"] == "the task's ppo_params"
    assert shown["LAMBDA"] == shown["ENV_ID"] == str(path)
    assert shown["CLIP"] == shown["ENV_KWARGS.size"] == "Agent's arguments"
    assert shown["SEED"] == "drawn at random"


@pytest.mark.slow
def test_the_commands_explain_and_give_the_version_and_write_nothing(script, tmp_path):
    lines = script("train.py", "pendulum", "--explain", "--set", "GAMMA=0.5").stdout.splitlines()
    assert ["GAMMA", "0.5", "--set"] in [line.split() for line in lines]
    assert script("--version").stdout == f"ppo {ppo.__version__}\n"
    assert not list(tmp_path.iterdir())


def test_an_entry_goes_over_one_entry_of_any_lower_layer():
    task = Layer.of(Kind.TASK, "task", {"CURRICULUM": {"wind": 1, "load": 2}})
    user = Layer.of(Kind.GIVEN, "file", {"CURRICULUM.wind": 3})
    assert Merged([user, task]).values == {"curriculum": {"wind": 3, "load": 2}}


def test_no_note_is_given_for_a_key_that_the_user_never_set():
    assert make_plan({"ENV_ID": "ppo.robots:Walk-v0", "ENV_KWARGS": A1}).notes == ()


@pytest.mark.parametrize(("reused", "count"), [(0, 1), (2, 0)])
def test_the_caps_of_vtrace_have_an_effect_on_reused_rollouts(reused, count):
    assert len(make_plan(PENDULUM | {"RHO_BAR": 2, "REUSE_ROLLOUTS": reused}).notes) == count


@pytest.mark.parametrize(
    ("params", "copies"), [({"NUM_WORKERS": 32}, 32), ({"NUM_WORKERS": 3, "MAX_POLICY_LAG": 1}, 18)]
)
def test_workers_that_raise_the_number_of_copies_say_so(params, copies):
    plan = make_plan(PENDULUM | params)
    assert plan.config.num_envs == copies
    assert f"so by default NUM_ENVS is {copies}. That changes the result" in plan.notes[0]


@pytest.mark.parametrize("budget", [{"NUM_ITERATIONS": 100_000}, {"TOTAL_STEPS": 10**12}])
def test_evaluations_come_regularly_in_a_run_of_any_length(budget):
    assert make_plan(PENDULUM | budget).config.eval_every == 98  # 200,000 steps, at 2,048 an iteration.


def test_a_schedule_ends_with_a_run_whose_iterations_count_fewer_steps():
    config = Config(ENV_ID="any", NUM_ITERATIONS=10, EPISODE_STEPS=100, NUM_ENVS=1, ACTOR_LR=[1, 0])
    assert [config.rates_at(60 * done, done).actor_lr for done in (0, 5, 10)] == [1, 0.5, 0]
    assert config.changed({"TOTAL_STEPS": 400}).rates_at(300, 5).actor_lr == 0.25


one_of = st.sampled_from
rate = one_of([1e-4, [5e-4, 0], [1e-3, 0], [1e-3, 1e-4, 10, 5000]])
VALUES = {
    "ACTOR_LR": rate,
    "CRITIC_LR": rate,
    "ENTROPY_LOSS_COEF": one_of([0, 0.01, [0.01, 0]]),
    "GAMMA": one_of([0.99, 0.5, [0.9, 0.99]]),
    "LAMBDA": one_of([0.9, 0.95, 1]),
    "CLIP": one_of([0.1, 0.2]),
    "LOSS": one_of(["clipped", "impala"]),
    "NORMALIZE_ADVANTAGES": st.booleans(),
    "LOG_STD": one_of([-0.7, [-0.7, -1.6], [0, -1]]),
    "NOISE_BETA": one_of([0, 0.5]),
    "EPISODE_STEPS": one_of([100, 2048, 4096]),
    "MINIBATCH_SIZE": one_of([32, 128]),
    "NUM_TRAIN_EPOCHS": one_of([1, 10]),
    "NUM_ENVS": one_of([4, 16, 128]),
    "NUM_WORKERS": one_of([0, 2, 32]),
    "MAX_POLICY_LAG": one_of([0, 2]),
    "QUEUE_SIZE": one_of([1, 4]),
    "REUSE_ROLLOUTS": one_of([0, 3]),
    "EVAL_EVERY": one_of([0, 10, 49]),
    "TOTAL_STEPS": one_of([1000, 10**6, 10**7]),
    "NUM_ITERATIONS": one_of([4, 1000]),
    "SCORE_THRESHOLD": one_of([None, -100]),
    "ACTIVATION": one_of(["relu", "tanh"]),
    "SEED": one_of([1, 2]),
    "ENV_KWARGS.g": one_of([5, 10.0]),
}
BUDGET = {"total_steps", "num_iterations"}
some_params = st.lists(one_of(sorted(VALUES)), unique=True, max_size=5).flatmap(
    lambda keys: st.fixed_dictionaries({key: VALUES[key] for key in keys})
)


@pytest.fixture(scope="module")
def stored_run(trained, tmp_path_factory):
    """Stores a plan as a run that has had eight iterations. Merging reads only the checkpoint's counters and params."""
    folder = RunFolder(tmp_path_factory.mktemp("drawn"))
    folder.checkpoints.folder.mkdir()
    snapshot = cache(lambda: RunFolder(trained.run_dir).checkpoints.load("latest", print))()

    def store(plan):
        folder.write_run_config(plan.config, plan.layers, False, [], None)
        folder.checkpoints.save(8, snapshot | {"config": plan.config.as_params()})
        return folder.path

    yield store
    shutil.rmtree(folder.path)


def assert_in_force(wanted, plan, notes):
    """Each wanted value is in the plan, or a note names its key and says that it has no effect or was fitted."""
    for name, value in wanted.items():
        field = name.partition(".")[0]
        if getattr(plan.config, field) != getattr(plan.config.changed({name: value}), field):
            assert any(name.upper() in note and ("no effect" in note or "Using" in note) for note in notes), name


def test_every_value_that_was_given_is_in_force_after_any_resumes_or_was_refused(stored_run):
    starts = Counter()
    changing_resumes = Counter()

    @settings(max_examples=80)
    @given(first=some_params, resumes=st.lists(some_params, min_size=1, max_size=3))
    def start_and_resume(first, resumes):
        try:
            plan = make_plan(PENDULUM | first)
        except InputError as error:
            assert any(key in str(error) for key in first)
            starts["refused"] += 1
            return
        wanted = by_field(first)
        assert_in_force(wanted, plan, plan.notes)
        if first:
            starts["checked"] += 1

        for changes in resumes:
            try:
                resumed = prepare_resume(stored_run(plan), None, None, changes, print).plan
            except InputError as error:
                assert any(key in str(error) for key in changes)
                changing_resumes["refused"] += 1
                continue
            if BUDGET & set(by_field(changes)):
                wanted = {name: value for name, value in wanted.items() if name not in BUDGET}
            wanted |= by_field(changes)
            assert_in_force(wanted, resumed, resumed.notes)
            if changes:
                changing_resumes["checked"] += 1
            else:
                assert resumed.config.as_params() == plan.config.as_params()
            assert (resumed.config.seed, resumed.config.num_envs) == (plan.config.seed, plan.config.num_envs)
            plan = resumed

    start_and_resume()
    # Empty params are not counted, since they would pass even if every key were refused.
    assert starts["checked"] >= 30, starts
    assert changing_resumes["checked"] >= 30, changing_resumes


def test_an_edit_of_the_record_is_a_layer_of_its_own(run):
    record = json.loads((run / "run_config.json").read_text())
    (run / "run_config.json").write_text(json.dumps(record | {"loss": "impala"}))
    plan = prepare_resume(run, None, None, {}, print).plan
    assert (plan.config.loss, plan.config.lambda_) == ("impala", 1)
    assert sources(plan)["LOSS"] == "run_config.json, as edited at iteration 8"


def test_a_stored_run_keeps_the_defaults_that_it_started_with(run, monkeypatch):
    monkeypatch.setattr(Config.model_fields["value_loss_coef"], "default", 0.123)
    assert make_plan(PENDULUM).config.value_loss_coef == 0.123
    assert prepare_resume(run, None, None, {}, print).plan.config.value_loss_coef == 0.5
