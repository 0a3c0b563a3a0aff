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
    to_convert: str | None = None  # the weights, if they are to run on ONNX Runtime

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
GRANITE = Published(
    "granite-107m-multilingual-1",
    "ibm-granite/granite-embedding-107m-multilingual",
    "d6cffd338414d6a1c1f5decfad5fec62eebc90d5",
    {
        "model.safetensors": "ae6f20cc5dc433041118c900b652d87532e1335dade78c37765f0b94d1161283",
        "sentencepiece.bpe.model": "cfc8146abe2a0488e9e2a0c56de7952f7c11ab059eca145a0a727afce0db2865",
    },
    to_convert="model.safetensors",
)
