"""A batch of photos as one row, so that Ray Data neither splits it nor holds it back."""

from dataclasses import dataclass

import pyarrow as pa


@dataclass(frozen=True)
class RowBatch:
    position: int  # of its shard in this run
    rows: pa.Table
    expected: int | None = None  # a shard's last batch tells how many rows were sent
    busy: tuple[float, ...] = ()  # seconds in each step so far
    gpu_seconds: float = 0  # that its actors held since their last batches, idle time included
    repeated: bool = False  # after a process died at it

    def packed(self) -> pa.Table:
        stream = pa.BufferOutputStream()
        with pa.ipc.new_stream(stream, self.rows.schema) as writer:
            writer.write_table(self.rows)
        content = stream.getvalue()
        ends = pa.array([0, len(content)], pa.int64()).buffers()[1]
        return pa.table(
            {
                "position": [self.position],
                "rows": pa.Array.from_buffers(pa.large_binary(), 1, [None, ends, content]),
                "expected": pa.array([self.expected], pa.int64()),
                "busy": pa.array([self.busy], pa.list_(pa.float64())),
                "gpu_seconds": pa.array([self.gpu_seconds], pa.float64()),
                "repeated": [self.repeated],
            }
        )

    @classmethod
    def unpacked(cls, block: pa.Table) -> "RowBatch":
        (fields,) = block.drop_columns("rows").to_pylist()
        rows = pa.ipc.open_stream(block["rows"][0].as_buffer()).read_all()
        return cls(**fields | {"rows": rows, "busy": tuple(fields["busy"])})
