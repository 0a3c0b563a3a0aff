import os

from hypothesis import HealthCheck, settings

pytest_plugins = [
    "tests.support.aws",
    "tests.support.upstream",
    "tests.support.judge",
    "tests.support.app",
    "tests.support.server",
    "tests.support.team",
]

# A developer's own settings must not leak into the tests.
for name in [name for name in os.environ if name.startswith("ERRATA_")]:
    if not name.startswith("ERRATA_TEST_") and name != "ERRATA_MODELS_DIR":
        del os.environ[name]

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
