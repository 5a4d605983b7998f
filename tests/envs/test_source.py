import pytest

from ppo import InputError
from ppo.envs import EnvSource, probe
from ppo.envs.making.copies import make_env
from ppo.run.planning import make_plan
from tests import toys
from tests.runs import toy


@pytest.mark.parametrize(
    ("env_id", "kwargs", "message"),
    [
        ("Pendulum-v0", {}, "current id is Pendulum-v1"),
        ("HoperBulletEnv-v0", {}, "Did you mean HopperBulletEnv-v0"),
        ("nowhere.py:Env", {}, "no file nowhere.py"),
        ("no_such_module:Env-v0", {}, "No module named 'no_such_module'"),
        (toy("Constnt"), {}, "Did you mean Constant"),
        ("Pendulum-v1", {"gravity": 1}, "unexpected keyword argument 'gravity'.*ENV_KWARGS"),
        (toy("Cue"), {"actions": "none"}, r"KeyError: .none. \(at .*toys.py, line \d+"),
        ("pathlib:Path", {}, "has no reset"),
    ],
)
@pytest.mark.pybullet
def test_an_environment_that_cannot_be_made_is_bad_input(env_id, kwargs, message):
    with pytest.raises(InputError, match=message):
        probe(EnvSource.find(env_id, kwargs, None))


def test_a_module_in_the_working_folder_registers_its_id(tmp_path, monkeypatch):
    entry = "gymnasium.envs.classic_control:CartPoleEnv"
    (tmp_path / "my_tasks.py").write_text(f"import gymnasium\ngymnasium.register('Own-v3', {entry!r})")
    monkeypatch.chdir(tmp_path)
    assert str(make_plan({"ENV_ID": "my_tasks:Own-v3"}).spaces) == "observations Box(4), actions Discrete(2)"


def test_a_file_is_found_beside_the_params_and_recorded_in_full(tmp_path):
    (tmp_path / "task.py").write_text("import gymnasium\nmake = lambda: gymnasium.make('Acrobot-v1')")
    (tmp_path / "params.yml").write_text("ENV_ID: task.py:make")
    assert make_plan(tmp_path / "params.yml").config.env_id == f"{tmp_path / 'task.py'}:make"


def test_an_old_gym_object_is_seeded_and_its_time_limit_truncates():
    env = make_env(EnvSource.find("mine", {}, None, toys.OldGym()))
    assert env.reset(seed=12) == ([5], {})
    assert [env.step(0)[2:4] for _ in range(3)] == [(False, False), (False, False), (False, True)]
