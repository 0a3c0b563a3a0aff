"""Decides whether a question asks the same as a stored one."""

DEFAULT_THRESHOLD = 0.85  # the confidence that the verifier needs to serve; docs/matching.md has the measurements
