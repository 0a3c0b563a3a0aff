"""Errata: a memory of corrections in front of any assistant."""

VERSION = "0.1.0"
