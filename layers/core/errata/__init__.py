"""Errata: a memory of corrections in front of any assistant."""
