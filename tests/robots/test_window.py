"""A real window, on a virtual screen."""

import os
import shutil
import subprocess
import sys

import pytest

WATCH = """
import time
import gymnasium, numpy as np, pygame
from PIL import ImageGrab

with gymnasium.make("ppo.robots:Walk-v0", model="a1/a1.urdf", render_mode="human") as env:
    env.reset(seed=0)
    for _ in range(4):
        env.step(np.ones(12, "f"))
    drawn = pygame.surfarray.array3d(pygame.display.get_surface()).swapaxes(0, 1)
    for _ in range(100):
        if np.array_equal(ImageGrab.grab().convert("RGB"), drawn):
            print("The screen has the latest picture, in", len(np.unique(drawn)), "shades")
            break
        time.sleep(0.05)
"""


@pytest.mark.skipif(not shutil.which("xvfb-run"), reason="needs xvfb-run")
def test_the_screen_follows_the_robot():
    plain = {name: value for name, value in os.environ.items() if not name.startswith(("SDL_", "MUJOCO_", "PYOPENGL"))}
    command = ["xvfb-run", "-a", "-s", "-screen 0 960x640x24 -nolisten tcp", sys.executable, "-c", WATCH]
    done = subprocess.run(command, env=plain, capture_output=True, text=True, timeout=120, check=False)
    assert "latest picture" in done.stdout, done.stderr
    assert int(done.stdout.split()[-2]) > 100
