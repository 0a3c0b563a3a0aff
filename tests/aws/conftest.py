import time

import pytest

from errata.settings import Settings


class Clock:
    def __init__(self):
        self.now = time.time()

    def __call__(self):
        return self.now


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def aws_settings(aws_backend):
    return Settings(**aws_backend.settings)


@pytest.fixture
def server(aws_backend):
    return aws_backend.server
