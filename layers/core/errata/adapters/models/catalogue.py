"""The published models that Errata runs. Every file is pinned to a revision and a checksum."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from errata.errors import StartupError


@dataclass(frozen=True)
class Published:
    name: str  # of its folder and its index: change it with anything that changes its vectors
    repository: str
    revision: str
    checksums: Mapping[str, str]  # SHA-256, by path

    def folder(self, models_dir: Path) -> Path:
        """Where it lies ready to run. The first call puts it there."""
        folder = models_dir / self.name
        if not folder.is_dir():
            try:
                from errata.adapters.models.download import install
            except ImportError:  # Lambda's layer has the models in place of the libraries that fetch them
                raise StartupError(f"The model {folder} is not in the deployed layer.") from None
            install(self, folder)
        return folder


DIMENSION = 384
MINILM = Published(
    "all-MiniLM-L6-v2-int8",
    "Xenova/all-MiniLM-L6-v2",
    "751bff37182d3f1213fa05d7196b954e230abad9",
    {
        "onnx/model_quantized.onnx": "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
        "tokenizer.json": "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
    },
)
