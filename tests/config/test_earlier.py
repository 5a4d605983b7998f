"""A stored run goes on as it trained, whatever keys were added and whatever defaults changed since."""

import json
import shutil
from pathlib import Path

import pytest

from ppo.config import KEYS, Config
from ppo.config.key import If
from ppo.config.layers import Merged
from ppo.config.resolving import resolve
from ppo.run.planning import make_plan, prepare_resume
from ppo.storage import RunFolder

DATA = Path(__file__).parents[1] / "data"
SAMPLES = sorted(path.parent.name for path in DATA.glob("*/run_config.json"))
PENDULUM = {"ENV_ID": "Pendulum-v1"}


@pytest.mark.parametrize("sample", SAMPLES)
def test_a_run_from_before_a_key_has_it_off(sample):
    assert "stagger" not in (DATA / sample / "run_config.json").read_text().lower()
    assert RunFolder(DATA / sample).read_config().stagger_episodes is False


@pytest.mark.parametrize("sample", ["format-1", "format-3-robot"])
def test_a_run_from_before_a_key_resumes_with_nothing_changed(sample, tmp_path):
    run = shutil.copytree(DATA / sample, tmp_path / "run")
    recorded_changes = json.loads((run / "run_config.json").read_text()).get("changes", [])
    resume = prepare_resume(run, None, None, {}, print)
    assert resume.plan.config.stagger_episodes is False
    assert "as edited" not in Merged(resume.plan.layers).origins["stagger_episodes"].source
    changed = {key for change in resume.changes[len(recorded_changes) :] for key in change["params"]}
    assert changed <= {"ENV_KWARGS", "NUM_WORKERS"}  # These follow the folder and the machine.


def test_a_new_run_has_the_key_on_unless_its_params_are_an_older_record():
    assert make_plan(PENDULUM).config.stagger_episodes is True
    older = make_plan(DATA / "format-1" / "run_config.json", changes={"EXP_NAME": "again"})
    assert older.config.stagger_episodes is False


def test_a_resume_may_turn_the_key_on_and_keeps_the_old_defaults(tmp_path, monkeypatch):
    run = shutil.copytree(DATA / "format-1", tmp_path / "run")
    monkeypatch.setattr(Config.model_fields["value_loss_coef"], "default", 0.123)
    monkeypatch.setitem(KEYS["noise_beta"].defaults, If.BOX, 1.75)
    config = prepare_resume(run, None, None, {"STAGGER_EPISODES": True}, print).plan.config
    assert (config.stagger_episodes, config.value_loss_coef, config.noise_beta) == (True, 0.5, 0.5)


def test_stored_layers_keep_the_defaults_that_follow_the_spaces_and_other_keys(monkeypatch):
    stored = make_plan(PENDULUM | {"LOSS": "impala"})
    monkeypatch.setitem(KEYS["noise_beta"].defaults, If.BOX, 1.75)
    monkeypatch.setitem(KEYS["lambda_"].defaults, If.IMPALA, 0.123)
    assert make_plan(PENDULUM | {"LOSS": "impala"}).config.lambda_ == 0.123
    assert resolve(stored.layers, stored.facts).config == stored.config
