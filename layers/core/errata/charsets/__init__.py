"""Tells which encoding a file is in, for imports and for the docs folder alike."""
