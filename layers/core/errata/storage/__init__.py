"""Typed records and transactions on top of the store port."""
