"""The laptop back end."""
