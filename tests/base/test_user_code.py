import subprocess
import sys
from pathlib import Path

from tests.runs import ROOT


def test_a_library_is_not_the_users_code_in_a_python_that_is_reached_by_a_link(tmp_path):
    (tmp_path / "linked").symlink_to(sys.prefix)
    python = tmp_path / "linked" / Path(sys.executable).relative_to(sys.prefix)
    code = """
import os, numpy
from ppo.base.user_code import is_users
print(is_users(numpy.__file__), is_users(os.path.realpath(numpy.__file__)), is_users(os.path.abspath("train.py")))
"""
    assert subprocess.check_output([python, "-c", code], cwd=ROOT, text=True).split() == ["False", "False", "True"]
