"""The AWS back end."""
