"""Which of the user's files a task is found to be made of."""

import sys

from ppo.base import InFile
from ppo.envs import EnvSource
from ppo.envs.files.own_files import code_files


def test_imports_are_followed_through_a_package_without_init_past_a_broken_file_and_not_into_libraries(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(sys, "path", [str(tmp_path), *sys.path])
    (tmp_path / "parts").mkdir()
    (tmp_path / "task.py").write_text("import numpy, broken\nfrom parts.arm import Arm")
    (tmp_path / "broken.py").write_text("def (")
    (tmp_path / "parts" / "arm.py").write_text("def grip():\n    from . import hand")
    (tmp_path / "parts" / "hand.py").write_text("raise SystemExit('no file may be run')")
    (tmp_path / "parts" / "unused.py").write_text("")

    source = EnvSource("task.py:Task", maker=InFile(tmp_path / "task.py", "Task"))
    assert [module.path.name for module in code_files(source, texts=[])] == ["task.py", "arm.py", "hand.py"]
