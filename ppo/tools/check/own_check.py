"""The environment's own check, if its class has one, and the picture that comes with it."""

import sys
from contextlib import closing
from pathlib import Path
from typing import Any

from ppo.envs import EnvSource
from ppo.envs.hooks import Hooks
from ppo.envs.wrapping import opened_up
from ppo.playing import mujoco_graphics
from ppo.playing.window import has_display
from ppo.storage import replacing


def can_draw() -> bool:
    return "mujoco" not in sys.modules or sys.platform != "linux" or has_display() or mujoco_graphics.choose_backend()


def own_check(source: EnvSource, is_drawn: bool) -> dict[str, Any]:
    """This runs in a child process."""
    with closing(source.make("rgb_array" if is_drawn else None)) as env, opened_up(env) as layers:
        check = Hooks.of(layers).check
        return check() if check else {}


def save_picture(picture: Any, params: Any) -> str:
    """Into the working folder. Returns what to tell the user."""
    if picture is None:
        return f"none. {mujoco_graphics.REMEDY}"
    from matplotlib.image import imsave

    path = Path(f"{Path(params).stem if isinstance(params, str | Path) else 'params'}_check.png")
    try:
        with replacing(path.absolute()) as partial:
            imsave(partial, picture, format="png")
    except OSError as error:
        return f"none, since {path} cannot be written: {error.strerror}"
    return str(path)
