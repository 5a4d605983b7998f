"""The picture that comes with the environment's own check."""

import sys
from pathlib import Path
from typing import Any

from ppo.playing import mujoco_graphics
from ppo.playing.window import has_display
from ppo.storage import replacing


def can_draw() -> bool:
    return "mujoco" not in sys.modules or sys.platform != "linux" or has_display() or mujoco_graphics.choose_backend()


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
