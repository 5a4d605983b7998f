"""Write frames to an .mp4 or .gif file as they come."""

import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ppo.base import InputError, RunError, remedy
from ppo.storage import replacing

MAX_FRAME_RATE = 30
"""Drawing a frame costs more than many steps, so faster environments have steps left out."""

_ENCODINGS: dict[str, dict[str, Any]] = {
    ".mp4": {"codec": "libx264", "quality": 6, "macro_block_size": 2},
    # A palette for each frame: one for the whole video would need every frame in memory.
    ".gif": {
        "codec": "gif",
        "pix_fmt_out": "pal8",
        "quality": None,
        "macro_block_size": 1,
        "output_params": ["-vf", "split[a][b];[a]palettegen=stats_mode=single[p];[b][p]paletteuse=new=1:dither=none"],
    },
}


def check_video_path(path: Path) -> None:
    if path.suffix.lower() not in _ENCODINGS:
        raise InputError(f"--video {path}: the name must end in .mp4 or .gif.")
    if path.is_dir() or not path.parent.is_dir():
        raise InputError(f"--video {path}: name a file in a folder that exists.")


@contextmanager
def filming(path: Path, render: Callable[[], Any], step_rate: float) -> Iterator[Callable[[], None]]:
    """A function to call at every step. The video plays at real speed."""
    import imageio_ffmpeg

    stride = math.ceil(step_rate / MAX_FRAME_RATE)
    calls, encoder = 0, None

    def on_frame() -> None:
        nonlocal calls, encoder
        if calls % stride == 0:
            frame = np.asarray(render())
            if frame.ndim != 3 or frame.shape[2] < 3:
                way = remedy("--no-render", "render=False")
                raise RunError(f"the environment's render() gave no [height, width, 3] picture. Use {way}.")
            if encoder is None:
                size, encoding = frame.shape[1::-1], _ENCODINGS[path.suffix.lower()]
                encoder = imageio_ffmpeg.write_frames(
                    str(partial), size, fps=step_rate / stride, ffmpeg_log_level="error", **encoding
                )
                stack.enter_context(closing(encoder)).send(None)
            encoder.send(np.ascontiguousarray(frame[..., :3], np.uint8))
        calls += 1

    # An absolute path, so that ffmpeg cannot take a name for an option or a protocol.
    with replacing(path.absolute()) as partial, ExitStack() as stack:
        partial.touch()
        yield on_frame
