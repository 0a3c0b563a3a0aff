"""The commands. All but `serve` and `eval` are clients of the HTTP API."""
