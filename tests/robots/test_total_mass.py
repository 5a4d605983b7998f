"""MJCF's `settotalmass`, which MuJoCo has deprecated."""

import mujoco
import pytest

from ppo.robots.files import read_robot

ARM = """<mujoco>{}<worldbody><body name="arm"><joint name="elbow"/><geom size="0.1" mass="2"/></body></worldbody>
</mujoco>"""


def test_a_robot_is_read_by_a_mujoco_that_no_longer_has_it(tmp_path, monkeypatch):
    monkeypatch.delattr(mujoco.MjsCompiler, "settotalmass", raising=False)
    (tmp_path / "arm.xml").write_text(ARM.format(""))
    spec = read_robot(str(tmp_path / "arm.xml"), is_mobile=False, is_drawn=False).spec
    assert spec.compile().body("arm").mass == pytest.approx(2)


@pytest.mark.skipif(not hasattr(mujoco.MjsCompiler, "settotalmass"), reason="this MuJoCo has removed it")
@pytest.mark.filterwarnings("ignore:.*settotalmass")
def test_a_files_total_mass_is_the_robots_whatever_is_added_to_the_scene(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "arm.xml").write_text(ARM.format('<compiler settotalmass="14"/>'))
    spec = read_robot(str(tmp_path / "arm.xml"), is_mobile=False, is_drawn=False).spec
    spec.worldbody.add_body(mass=5, inertia=[1, 1, 1], explicitinertial=True, ipos=[0, 0, 0])
    assert spec.compile().body("arm").mass == pytest.approx(14)
