import pytest

from errata.errors import StartupError
from errata.settings import load_settings

ON_AWS = {
    "ERRATA_BACKEND": "aws",
    "ERRATA_TABLE": "t",
    "ERRATA_QUEUE_URL": "http://q",
    "ERRATA_OPENSEARCH_URL": "http://s",
}


@pytest.mark.parametrize(
    ("environment", "expected"),
    [
        ({}, ("local", True)),
        ({"ERRATA_HOST": "::1", "ERRATA_MODERATION": ""}, ("local", True)),
        ({"ERRATA_HOST": "0.0.0.0"}, ("review", False)),
        (ON_AWS, ("review", False)),
        ({"ERRATA_MODERATION": "review", "ERRATA_PUBLIC_ACCESS": "off"}, ("review", False)),
    ],
)
def test_only_a_loopback_address_is_open_by_default(environment, expected):
    settings = load_settings(environment)
    assert (settings.moderation, settings.public_access) == expected


def test_a_flag_outranks_the_environment_unless_it_was_not_given():
    settings = load_settings({"ERRATA_PORT": "1", "ERRATA_HOST": "localhost"}, port=0, host=None)
    assert (settings.port, settings.host) == (0, "localhost")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("MATCH_THRESHOLD", "1.5"),
        ("MATCH_THRESHOLD", "nan"),
        ("MODERATION", "strict"),
        ("PUBLIC_ACCESS", "maybe"),
        ("CACHE_TTL_DAYS", "0"),
        ("FLAG_THRESHOLD", "3"),
        ("AUTO_DELETE_THRESHOLD", "-1"),
        ("TRUSTED_DISTANCE", "0.1"),
        ("ALLOWED_ORIGINS", "*"),
        ("UPSTREAM_URL", "localhost:11434"),
        ("UPSTREAM_URL", "http://localhost:11434/v1"),
        ("BACKEND", "aws"),
        ("EMBEDDER", "openai"),
    ],
)
def test_a_bad_setting_is_named(name, value):
    with pytest.raises(StartupError, match=f"ERRATA_{name}"):
        load_settings({f"ERRATA_{name}": value})


def test_secrets_stay_out_of_a_printed_settings_object():
    assert "hunter2" not in repr(load_settings({"ERRATA_ADMIN_TOKEN": "hunter2", "ERRATA_UPSTREAM_API_KEY": "hunter2"}))
