"""Fetches published models from the hub."""

import hashlib
import shutil
from pathlib import Path

from filelock import FileLock
from huggingface_hub import constants, get_hf_file_metadata, hf_hub_download, hf_hub_url

from errata.adapters.models.catalogue import Published
from errata.adapters.models.conversion import convert
from errata.errors import StartupError

constants.HF_HUB_DISABLE_TELEMETRY = True


def install(model: Published, folder: Path) -> None:
    """The folder appears whole or not at all. After an interruption, the files that had arrived are used."""
    work = folder.with_name(f"{folder.name}.partial")
    try:
        with FileLock(folder.with_name(f"{folder.name}.lock")):
            if folder.is_dir():  # another process was first
                return
            (work / "ready").mkdir(parents=True, exist_ok=True)
            for path, checksum in model.checksums.items():
                file = _checked(_download(model, path, work / "hub"), checksum)
                if path == model.to_convert:
                    convert(file, work / "ready")
                else:
                    shutil.copyfile(file, work / "ready" / file.name)
            (work / "ready").rename(folder)
            shutil.rmtree(work)
    except OSError as error:
        raise StartupError(
            f"Cannot keep models in {folder.parent} ({error.strerror}); set ERRATA_MODELS_DIR."
        ) from error


def _download(model: Published, path: str, cache: Path) -> Path:
    try:
        # The download would try a hub that is out of reach for half a minute; this says so at once.
        get_hf_file_metadata(hf_hub_url(model.repository, path, revision=model.revision))
        return Path(hf_hub_download(model.repository, path, revision=model.revision, cache_dir=cache))
    except Exception as error:  # the hub's own, its HTTP client's or the disk's
        cause = str(error.__cause__ or error).partition("\n")[0]
        raise StartupError(
            f"Could not download {model.repository} from {constants.ENDPOINT} ({cause}); "
            "try again, or set HF_ENDPOINT to a mirror."
        ) from error


def _checked(file: Path, checksum: str) -> Path:
    with file.open("rb") as content:
        if hashlib.file_digest(content, "sha256").hexdigest() == checksum:
            return file
    file.resolve().unlink()
    raise StartupError(f"The downloaded {file.name} is not the expected one; try again.")
