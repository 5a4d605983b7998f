"""The picture that comes with an environment's own check."""

import sys
from pathlib import Path

from ppo.base import Array
from ppo.config.given import Params
from ppo.playing import mujoco_graphics
from ppo.playing.window import has_display
from ppo.storage import replacing


def can_draw() -> bool:
    """Whether an environment can be rendered here. On Linux, MuJoCo needs a display or a backend that does without."""
    if "mujoco" not in sys.modules or sys.platform != "linux":
        return True
    return has_display() or mujoco_graphics.choose_backend()


def save_picture(picture: Array | None, params: Params) -> str:
    """Write a [height, width, 3] picture into the working folder. Returns its path, or why there is none."""
    if picture is None:
        return f"none. {mujoco_graphics.REMEDY}"
    from matplotlib.image import imsave

    stem = Path(params).stem if isinstance(params, str | Path) else "params"
    path = Path(f"{stem}_check.png")
    try:
        with replacing(path.absolute()) as partial:
            imsave(partial, picture, format="png")
    except OSError as error:
        return f"none, since {path} cannot be written: {error.strerror}"
    return str(path)
