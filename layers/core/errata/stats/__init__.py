"""Counters of use, and the report made from them."""
