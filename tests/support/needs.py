"""Tests that need something installed skip without it on a laptop. In CI nothing may be missing."""

import os

import pytest


def missing(reason):
    if os.environ.get("CI") == "true":
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)
