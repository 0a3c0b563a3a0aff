"""Answers that a person fixed, and their moderation."""
