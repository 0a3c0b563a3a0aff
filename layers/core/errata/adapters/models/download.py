"""Fetches a model's files once, and checks them against pinned digests."""

import hashlib
import http.client
import tempfile
import urllib.request
from pathlib import Path
from typing import NamedTuple

from errata.errors import StartupError
from errata.settings import model_hub, on_lambda


class ModelFile(NamedTuple):
    repository: str
    path: str
    sha256: str


def fetch(file: ModelFile, models_dir: Path) -> Path:
    target = models_dir / file.repository / file.path
    if target.exists():
        return target
    if on_lambda():
        raise StartupError(f"The model file {target} is not in the deployed layer.")
    url = f"{model_hub()}/{file.repository}/resolve/main/{file.path}"
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent) as folder:
            partial = Path(folder, target.name)
            if _download(url, partial) != file.sha256:
                raise OSError("the file is not the expected one")
            partial.replace(target)
    except (OSError, ValueError, http.client.HTTPException) as error:
        cause = getattr(error, "reason", error)
        raise StartupError(f"Could not download {url} ({cause}); try again, or put the file at {target}.") from error
    return target


def _download(url: str, target: Path) -> str:
    from tqdm import tqdm

    checksum = hashlib.sha256()
    with urllib.request.urlopen(url, timeout=60) as response, target.open("wb") as output:
        size = int(response.headers.get("Content-Length", 0)) or None
        with tqdm(desc=f"Downloading {target.name}", total=size, unit="B", unit_scale=True) as bar:
            while chunk := response.read(1 << 16):
                output.write(chunk)
                checksum.update(chunk)
                bar.update(len(chunk))
    return checksum.hexdigest()
