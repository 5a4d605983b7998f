"""TensorBoard's event files."""

import os
import time
from collections.abc import Mapping
from pathlib import Path

from google.protobuf.message import DecodeError
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

# An event file is a row of records. Each is the event's length, a checksum, the event, and another checksum.
_LENGTH_BYTES = 8
_CHECKSUM_BYTES = 4


class Events:
    """A new event file, which a run's numbers are appended to."""

    def __init__(self, folder: Path, steps: int, is_evaluation_due: bool) -> None:
        """Start at `steps`, and cut from the folder's earlier files all that the run is about to log again.

        That is every event after `steps` and, if `is_evaluation_due`, an evaluation at `steps`.

        `steps` is how many environment steps the run had taken at the checkpoint that it goes on from.
        """
        folder.mkdir(exist_ok=True)
        for path in folder.glob("events.out.tfevents.*"):
            _cut_back(path, steps, is_evaluation_due)
        name = f"events.out.tfevents.{time.time():.6f}.{os.getpid()}"
        self._records = RecordWriter((folder / name).open("wb", buffering=0))
        self._write(Event(file_version="brain.Event:2"))
        # This tells a running TensorBoard to forget the events that were cut. Its default loader ignores it.
        self._write(Event(step=steps + 1, session_log=SessionLog(status=SessionLog.START)))

    def add(self, steps: int, scalars: Mapping[str, float | None]) -> None:
        """Log numbers under their tags. A tag whose value is None is left out."""
        values = [Summary.Value(tag=tag, simple_value=value) for tag, value in scalars.items() if value is not None]
        self._write(Event(step=steps, summary=Summary(value=values)))

    def close(self) -> None:
        """Close the event file."""
        self._records.close()

    def _write(self, event: Event) -> None:
        event.wall_time = time.time()
        self._records.write(event.SerializeToString())


def _cut_back(path: Path, steps: int, is_evaluation_due: bool) -> None:
    """Truncate an event file at its first record that is damaged, or that a run going on from `steps` logs again."""
    content = path.read_bytes()
    kept_bytes = 0
    while True:
        length = int.from_bytes(content[kept_bytes : kept_bytes + _LENGTH_BYTES], "little")
        event_start = kept_bytes + _LENGTH_BYTES + _CHECKSUM_BYTES
        event_end = event_start + length
        record_end = event_end + _CHECKSUM_BYTES
        if record_end > len(content):
            break
        try:
            event = Event.FromString(content[event_start:event_end])
        except DecodeError:
            break
        if _will_be_logged_again(event, steps, is_evaluation_due):
            break
        kept_bytes = record_end
    if kept_bytes < len(content):
        os.truncate(path, kept_bytes)


def _will_be_logged_again(event: Event, steps: int, is_evaluation_due: bool) -> bool:
    """Whether the event holds numbers from after `steps`, or from an evaluation at `steps` that is due again."""
    values = event.summary.value
    if not values:
        return False
    if is_evaluation_due and values[0].tag.startswith("eval/"):
        return event.step >= steps
    return event.step > steps
