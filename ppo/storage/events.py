"""TensorBoard's event files."""

import os
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from google.protobuf.message import DecodeError
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter


class Events:
    def __init__(self, folder: Path, steps: int, is_evaluation_due: bool) -> None:
        """Events after `steps` are removed, and so is an evaluation at `steps` that is to be done again."""
        folder.mkdir(exist_ok=True)
        for path in folder.glob("events.out.tfevents.*"):
            _cut(path, steps, is_evaluation_due)
        name = f"events.out.tfevents.{time.time():.6f}.{os.getpid()}"
        self._records = RecordWriter((folder / name).open("wb", buffering=0))
        self._write(Event(file_version="brain.Event:2"))
        # For a TensorBoard that is running, and has read them already. Its default loader ignores this.
        self._write(Event(step=steps + 1, session_log=SessionLog(status=SessionLog.START)))

    def add(self, steps: int, scalars: Mapping[str, float | None]) -> None:
        values = [Summary.Value(tag=tag, simple_value=value) for tag, value in scalars.items() if value is not None]
        self._write(Event(step=steps, summary=Summary(value=values)))

    def close(self) -> None:
        self._records.close()

    def _write(self, event: Event) -> None:
        event.wall_time = time.time()
        self._records.write(event.SerializeToString())


def _cut(path: Path, steps: int, is_evaluation_due: bool) -> None:
    """A record is its length in 8 bytes, a checksum of 4, the event, and another checksum."""
    content, at = path.read_bytes(), 0
    with suppress(DecodeError):
        while (end := at + 16 + int.from_bytes(content[at : at + 8], "little")) <= len(content):
            event = Event.FromString(content[at + 12 : end - 4])
            if values := event.summary.value:
                is_repeated = is_evaluation_due and values[0].tag.startswith("eval/")
                if event.step + is_repeated > steps:
                    break
            at = end
    if at < len(content):
        os.truncate(path, at)
