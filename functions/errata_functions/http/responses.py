"""A reply that is not simply a model as JSON."""

from aws_lambda_powertools import event_handler

JSON = "application/json"


class Response(event_handler.Response[str | bytes]):
    """`Response(status, content_type, body, headers)`."""
