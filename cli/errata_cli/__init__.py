"""The `errata` command and the local server."""
