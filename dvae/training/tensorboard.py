"""A copy of the metrics for TensorBoard.

Records are appended directly. tensorboardX's own writer uses a thread, which hides a full disk
and loses its queue to a kill.
"""

import contextlib
import struct
import time
from collections.abc import Mapping
from pathlib import Path


def log_scalars(run_folder: Path, step: int, metrics: Mapping[str, float]) -> None:
    """TensorBoard reads a step that goes back as a restart, and drops what came after it."""
    # Slow to import, since it imports PyTorch wherever that is installed.
    from tensorboardX.proto import event_pb2, summary_pb2
    from tensorboardX.record_writer import masked_crc32c

    values = [summary_pb2.Summary.Value(tag=k, simple_value=v) for k, v in metrics.items()]
    event = event_pb2.Event(
        wall_time=time.time(), step=step, summary=summary_pb2.Summary(value=values)
    )
    record = event.SerializeToString()
    parts = (struct.pack("<Q", len(record)), record)
    with contextlib.suppress(OSError), (run_folder / "events.out.tfevents.dvae").open("ab") as file:
        file.write(b"".join(part + struct.pack("<I", masked_crc32c(part)) for part in parts))
