"""Write the files of some traces, and tell the user where they are."""

from collections.abc import Callable, Sequence
from pathlib import Path

from ppo.playing.tracing.columns import MAX_COLUMNS
from ppo.playing.tracing.table import write_table
from ppo.playing.tracing.trace import Trace
from ppo.storage import write_whole


def save_traces(
    traces: Sequence[Trace],
    scores: Sequence[float],
    table: Path | None,
    spare_picture: Path | None,
    say: Callable[[str], None],
) -> bytes:
    """Write the CSV `table` with the picture beside it or, without one, only the `spare_picture`. Returns the PNG.

    `scores` are those of the first trace's episodes.
    """
    from ppo.playing.tracing.picture import draw_traces, typical_and_worst  # Only this needs Matplotlib.

    picture = draw_traces(traces, typical_and_worst(scores))
    picture_path = spare_picture
    if table:
        write_table(traces, table)
        is_partial = any(trace.is_partial for trace in traces)
        limit = f", with the first {MAX_COLUMNS} numbers of each observation, action and info" if is_partial else ""
        say(f"Trace: {table}{limit}")
        picture_path = table.with_suffix(".png")
    if picture_path:
        write_whole(picture_path, picture)
        say(f"Picture: {picture_path}")
    return picture
