"""Where a laptop keeps its data and models."""

from pathlib import Path

from errata.adapters.local.secrets import ADMIN_TOKEN_FILE
from errata.settings import Settings


def data_dir(settings: Settings) -> Path:
    if settings.data_dir:
        return settings.data_dir
    import platformdirs

    return platformdirs.user_data_path("errata")


def models_dir(settings: Settings) -> Path:
    if settings.models_dir:
        return settings.models_dir
    import platformdirs

    return platformdirs.user_cache_path("errata") / "models"


def admin_token_file(settings: Settings) -> Path:
    return data_dir(settings) / ADMIN_TOKEN_FILE
