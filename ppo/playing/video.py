"""Write frames to an .mp4 or .gif file as they come."""

import math
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ppo.base import Array, InputError, RunError, remedy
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
    """Refuse a file that no video could be written to."""
    if path.suffix.lower() not in _ENCODINGS:
        raise InputError(f"--video {path}: the name must end in .mp4 or .gif.")
    if path.is_dir() or not path.parent.is_dir():
        raise InputError(f"--video {path}: name a file in a folder that exists.")


@contextmanager
def filming(path: Path, render: Callable[[], Any], step_rate: float) -> Iterator[Callable[[], None]]:
    """Film into `path`. Gives a function to call at every step, of which there are `step_rate` in a second."""
    steps_per_frame = math.ceil(step_rate / MAX_FRAME_RATE)
    steps = 0
    encoder: Generator[None, Array | None, None] | None = None

    # An absolute path, so that ffmpeg cannot take a name for an option or a protocol.
    with replacing(path.absolute()) as unfinished, ExitStack() as stack:
        unfinished.touch()

        def on_frame() -> None:
            nonlocal steps, encoder
            if steps % steps_per_frame == 0:
                picture = _checked_picture(render())
                if encoder is None:  # Only now is the size known.
                    encoder = _start_encoder(unfinished, path.suffix, picture, step_rate / steps_per_frame)
                    stack.enter_context(closing(encoder))
                encoder.send(picture)
            steps += 1

        yield on_frame


def _checked_picture(rendered: Any) -> Array:
    """What an environment rendered, as [height, width, 3] bytes."""
    picture = np.asarray(rendered)
    if picture.ndim != 3 or picture.shape[2] < 3:
        way = remedy("--no-render", "render=False")
        raise RunError(f"the environment's render() gave no [height, width, 3] picture. Use {way}.")
    return np.ascontiguousarray(picture[..., :3], np.uint8)


def _start_encoder(file: Path, suffix: str, picture: Array, frame_rate: float) -> Generator[None, Array | None, None]:
    """Start ffmpeg, for pictures of this one's size and the format of the `suffix`. Each picture is then sent to it."""
    import imageio_ffmpeg

    height, width, _ = picture.shape
    options = _ENCODINGS[suffix.lower()]
    encoder = imageio_ffmpeg.write_frames(
        str(file), (width, height), fps=frame_rate, ffmpeg_log_level="error", **options
    )
    encoder.send(None)  # This runs the generator up to where it waits for the first picture.
    return encoder
