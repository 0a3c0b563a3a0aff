"""Implementations of the ports. Only `errata.wiring` imports them."""
