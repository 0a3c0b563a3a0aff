"""Decides whether a question asks the same as a stored one."""
