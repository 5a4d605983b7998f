import sys
import textwrap

import gymnasium
import pytest

from ppo import InputError
from ppo.acting.episodes import EpisodeTracker
from ppo.run.planning import make_plan
from tests.acting.policies import roll_out

OLD_API = """
import numpy as np, {library} as gym

class Old(gym.Env):
    observation_space = action_space = gym.spaces.Box(-1, 1, (1,))

    def __init__(self, pay=1):
        self.pay = pay

    def {prefix}reset(self):
        return np.zeros(1)

    def {prefix}step(self, action):
        return np.zeros(1), self.pay, False, {{}}

gym.register(id="{name}-v0", entry_point={entry}, max_episode_steps=3, kwargs={{"pay": 2}})
"""


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))


@pytest.mark.parametrize("library", ["gymnasium", "gym"])
@pytest.mark.parametrize(
    ("form", "place", "entry", "prefix"),
    [("text", "{}", '"{}:Old"', ""), ("class", "{}.py", "Old", ""), ("oldest", "{}", "Old", "_")],
)
def test_the_old_api_trains_by_id_with_its_time_limit_and_arguments(library, form, place, entry, prefix, tmp_path):
    name = f"old_{library}_{form}"
    (tmp_path / f"{name}.py").write_text(
        OLD_API.format(library=library, name=name, entry=entry.format(name), prefix=prefix)
    )
    rollout = roll_out(3, ENV_ID=f"{place.format(name)}:{name}-v0", ISOLATE_ENVS=form == "class")
    assert [episode[:2] for _, episode in EpisodeTracker(2).add(rollout)] == [(6, 3)] * 2
    assert not rollout.terminated.any()


@pytest.mark.pybullet
def test_the_module_of_pybullets_own_docs_means_the_bare_id():
    assert make_plan({"ENV_ID": "pybullet_envs:HopperBulletEnv-v0"}).config.env_id == "HopperBulletEnv-v0"


def test_an_installed_package_is_found_by_its_id_and_recorded(tmp_path):
    (tmp_path / "site" / "zoo-1.dist-info").mkdir(parents=True)
    (tmp_path / "site" / "zoo-1.dist-info" / "METADATA").write_text("Name: zoo\nRequires-Dist: gymnasium>=1\n")
    (tmp_path / "site" / "zoo-1.dist-info" / "top_level.txt").write_text("petting_pen\n")
    code = """
        import gymnasium
        gymnasium.register("Pen/Goat-v1", "gymnasium.envs.classic_control:CartPoleEnv")
    """
    (tmp_path / "site" / "petting_pen.py").write_text(textwrap.dedent(code))
    sys.path.append(str(tmp_path / "site"))
    assert make_plan({"ENV_ID": "Pen/Goat-v1"}).config.env_id == "petting_pen:Pen/Goat-v1"
    del gymnasium.registry["Pen/Goat-v1"]


def test_minigrids_params_work_with_its_bare_id():
    assert str(make_plan("minigrid").spaces).endswith("image: Box(7, 7, 3)), actions Discrete(7)")


@pytest.mark.parametrize(
    ("env_id", "module", "package"),
    [
        ("PandaReach-v3", "panda_gym", "panda-gym"),
        ("highway-fast-v0", "highway_env", "highway-env"),
        ("ALE/Pong-v5", "ale_py", "ale-py"),
    ],
)
def test_a_missing_package_is_named(env_id, module, package, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(InputError, match=f"pip install {package}$"):
        make_plan({"ENV_ID": env_id})


def test_an_id_that_a_file_here_registers_gets_its_exact_name_and_another_gets_no_wrong_hint(tmp_path):
    (tmp_path / "mine.py").write_text("register(\n    id='Crane-v2',\n)")
    with pytest.raises(InputError, match=r'write "mine.py:Crane-v2"'):
        make_plan({"ENV_ID": "Crane-v2"})
    with pytest.raises(InputError, match=r"known environment\. If a package has it"):
        make_plan({"ENV_ID": "KukaReach-v3"})
