"""The vectors of one space and kind in memory, as a usearch HNSW graph."""

import hashlib
import threading
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from errata.ports.models import Vector
from errata.settings import silence_onnxruntime

_EXACT_UP_TO = 2_000
_SAVED_FROM = 500  # a snapshot holds every vector a second time, and a smaller graph is soon built again
_LOAD_STEP = 2_000


class Graph:
    def __init__(self, dimension: int, snapshot: Path) -> None:
        self._dimension = dimension
        self._snapshot = snapshot
        self._checksum = snapshot.with_suffix(".sha256")
        self._lock = threading.Lock()
        self._index = self._empty()
        self.unsaved = 0

    def __len__(self) -> int:
        return len(self._index)

    def restore(self, keys: Collection[int], read: Callable[[Sequence[int]], dict[int, Vector]]) -> None:
        """Start from the snapshot if it is whole, then make it hold exactly `keys`."""
        try:
            # usearch trusts every byte: a changed one crashes the process, or hides vectors.
            if _sha256(self._snapshot) == self._checksum.read_bytes():
                self._index.load(str(self._snapshot))
        except (OSError, RuntimeError, ValueError):
            self._index = self._empty()
        held = set(np.asarray(self._index.keys).tolist()) if len(self._index) else set()
        self.change(list(held.difference(keys)), {})
        missing = sorted(set(keys) - held)
        for start in range(0, len(missing), _LOAD_STEP):
            self.change([], read(missing[start : start + _LOAD_STEP]))

    def change(self, removed: Sequence[int], added: dict[int, Vector]) -> None:
        with self._lock:
            if removed:
                self._index.remove(np.array(removed, dtype=np.uint64), threads=1)
            if added:
                self._index.add(np.array(list(added), dtype=np.uint64), np.stack(list(added.values())), threads=1)
            self.unsaved += len(removed) + len(added)

    def nearest(self, vector: Vector, k: int) -> dict[int, float]:
        """Cosines by key, best first."""
        with self._lock:
            if not len(self._index):
                return {}
            matches = self._index.search(vector, k, threads=1, exact=len(self._index) <= _EXACT_UP_TO)
        return dict(zip(matches.keys.tolist(), (1 - matches.distances).tolist(), strict=True))

    def save(self) -> None:
        partial = self._snapshot.with_suffix(".partial")
        with self._lock:
            if len(self._index) < _SAVED_FROM:
                self._snapshot.unlink(missing_ok=True)
                self.unsaved = 0
                return
            self.unsaved = 0
            # A snapshot only shortens the next start, so a full disk is no reason to fail.
            with suppress(OSError, RuntimeError):
                self._index.save(str(partial))
                self._checksum.write_bytes(_sha256(partial))
                partial.replace(self._snapshot)
        partial.unlink(missing_ok=True)

    def _empty(self) -> Any:
        # usearch's wheel exports a C++ runtime of its own, and importing onnxruntime after it crashes the process.
        silence_onnxruntime()
        import onnxruntime  # noqa: F401
        from usearch.index import Index

        return Index(ndim=self._dimension, metric="ip", dtype="f32", expansion_add=128, expansion_search=128)


def _sha256(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest().encode()
