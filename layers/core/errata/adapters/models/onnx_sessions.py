"""Opens the local models on ONNX Runtime."""

import os
from pathlib import Path
from typing import Any

from errata.settings import on_lambda, silence_onnxruntime


def open_session(weights: Path) -> Any:
    silence_onnxruntime()
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = min(2, _cores())
    # A thread that spins is a little quicker on an idle machine, and doubles the time on a busy one.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(str(weights), options, providers=["CPUExecutionProvider"])


def _cores() -> int:
    if on_lambda():
        return 1  # it shows two, but gives the time of one
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
