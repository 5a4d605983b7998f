"""MuJoCo draws with OpenGL, and with no display it must be told how."""

import os
import subprocess
import sys

REMEDY = "MuJoCo needs OSMesa to draw with no display. Install it, as with: sudo apt install libosmesa6"

_TRY = """
import mujoco
model = mujoco.MjModel.from_xml_string("<mujoco/>")
with mujoco.Renderer(model, 8, 8) as renderer:
    renderer.render()
"""


def choose_backend() -> bool:
    """Set MUJOCO_GL to a way that works, if there is one. Each is tried in a process, since a bad one can abort."""
    users_own = os.environ.get("MUJOCO_GL")
    backends = [users_own, "egl", "osmesa"] if users_own else ["egl", "osmesa"]
    for backend in dict.fromkeys(backends):
        trial = subprocess.run(
            [sys.executable, "-c", _TRY], env=os.environ | {"MUJOCO_GL": backend}, capture_output=True
        )
        if trial.returncode == 0:
            os.environ["MUJOCO_GL"] = backend
            return True
    return False
