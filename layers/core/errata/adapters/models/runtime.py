"""Opens the local models' networks and tokenizers."""

import os
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer

from errata.settings import on_lambda, silence_onnxruntime


def open_session(network: Path) -> Any:
    silence_onnxruntime()
    import onnxruntime  # only now: it reads that setting as it is imported

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = min(2, _cores())
    # A thread that spins is a little quicker on an idle machine, and doubles the time on a busy one.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(str(network), options, providers=["CPUExecutionProvider"])


def compiled(tokenizer: Tokenizer) -> Any:
    """Ready to encode. `transformers` and `litellm` hold `tokenizers` below 1.0, which has no such step."""
    return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer


def _cores() -> int:
    if on_lambda():
        return 1  # it shows two, but gives the time of one
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
