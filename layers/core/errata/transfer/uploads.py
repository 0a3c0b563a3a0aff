"""Holds a browser's file, and then its rows, in the store between calls: Lambda has no other memory."""

import base64
import math
from collections.abc import Sequence

from errata.errors import Invalid, NotFound
from errata.ports import Space
from errata.ports.store import Key, Put
from errata.records.base import Record, new_token
from errata.storage.reader import Reader, decode, encode, walk_partition
from errata.transfer.options import BY_UPLOAD, PIECE_BYTES
from errata.transfer.plan import batches
from errata.transfer.rows import Row

PARTITION_PREFIX = "upload:"  # no space has a colon in its name
_KEPT_HOURS = 2
_CHUNK_BYTES = PIECE_BYTES // 2  # what fits one item, even if it does not compress
_ITEMS_A_COMMIT = 8


class Chunk(Record):
    upload_id: str
    number: int
    file_size: int
    data: str  # base64

    def key(self) -> Key:
        return _key(self.space, self.upload_id, "chunk", self.number)


class Batch(Record):
    import_id: str
    number: int
    last: bool
    file_name: str = ""
    rows: list[Row]

    def key(self) -> Key:
        return _key(self.space, self.import_id, "batch", self.number)


def save_piece(space: Space, upload_id: str | None, part: int, size: int, data: bytes) -> str:
    BY_UPLOAD.check_size(size)
    expected = min(PIECE_BYTES, size - part * PIECE_BYTES)
    if len(data) != expected:
        raise Invalid(
            f"data: part {part} of a file of {size} bytes must hold {max(expected, 0)} of them, not {len(data)}."
        )
    upload_id = upload_id or new_token()
    chunks = [
        Chunk(
            space=space.name,
            upload_id=upload_id,
            number=2 * part + half,
            file_size=size,
            data=base64.b64encode(data[half * _CHUNK_BYTES : (half + 1) * _CHUNK_BYTES]).decode(),
        )
        for half in range(math.ceil(len(data) / _CHUNK_BYTES) or 1)
    ]
    _hold(space, chunks)
    return upload_id


def uploaded_file(space: Space, upload_id: str) -> bytes:
    partition = _key(space.name, upload_id, "chunk", 0).partition
    chunks = [decode(Chunk, item) for item in walk_partition(space.store, partition, "chunk#")]
    if not chunks:
        raise _gone("upload_id")
    data = b"".join(base64.b64decode(chunk.data) for chunk in chunks)
    if any(chunk.file_size != len(data) for chunk in chunks):
        raise Invalid(
            f"upload_id: the upload has {len(data)} of the file's {chunks[0].file_size} bytes; send it again."
        )
    return data


def save_rows(space: Space, rows: Sequence[Row], file_name: str) -> str:
    import_id, groups = new_token(), list(batches(rows)) or [[]]
    held = [
        Batch(
            space=space.name,
            import_id=import_id,
            number=number,
            last=number == len(groups) - 1,
            file_name=file_name,
            rows=group,
        )
        for number, group in enumerate(groups)
    ]
    _hold(space, held)
    return import_id


def saved_batch(space: Space, import_id: str, number: int) -> Batch:
    if batch := Reader(space.store).get(Batch, _key(space.name, import_id, "batch", number)):
        return batch
    raise _gone("import_id")


def _hold(space: Space, records: Sequence[Record]) -> None:
    for record in records:
        record.expires_at = space.in_days(_KEPT_HOURS / 24)
    for start in range(0, len(records), _ITEMS_A_COMMIT):
        space.store.commit([Put(encode(one)) for one in records[start : start + _ITEMS_A_COMMIT]], durable=False)


def _key(space: str, token: str, kind: str, number: int) -> Key:
    return Key(f"{PARTITION_PREFIX}{space}:{token}", f"{kind}#{number:06d}")


def _gone(field: str) -> NotFound:
    return NotFound(f"{field}: unknown in this space, or older than {_KEPT_HOURS} hours; upload the file again.")
