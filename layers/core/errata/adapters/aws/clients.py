"""One AWS client a service for the whole process, with timeouts that fit inside the gateway's 30 seconds."""

import threading
from functools import cache
from typing import Any

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from errata.errors import StartupError, Unavailable

AWS_ERRORS = (BotoCoreError, ClientError)
CONNECTIONS = 32
READ_SECONDS = 3

_building = threading.Lock()  # a session is not thread-safe; its clients are


@cache
def session() -> Any:
    """One that has a region and credentials."""
    try:
        made = boto3.Session()
        credentials = made.get_credentials()
    except BotoCoreError as error:
        raise StartupError(f"The AWS configuration is unusable: {error}.") from error
    if not made.region_name:
        raise StartupError("No AWS region is set; set AWS_DEFAULT_REGION.")
    if credentials is None:
        raise StartupError("No AWS credentials were found; set AWS_PROFILE, or sign in with the AWS CLI.")
    return made


@cache
def client(service: str, *, attempts: int = 2) -> Any:
    config = Config(
        connect_timeout=1,
        read_timeout=READ_SECONDS,
        retries={"mode": "standard", "total_max_attempts": attempts},
        max_pool_connections=CONNECTIONS,
        tcp_keepalive=True,
    )
    with _building:
        return session().client(service, config=config)


def error_code(error: Exception) -> str:
    return str(error.response["Error"].get("Code")) if isinstance(error, ClientError) else type(error).__name__


def unavailable(service: str, error: Exception) -> Unavailable:
    # The vendor's message names account ids and resources; it stays in the cause, for the log.
    return Unavailable(f"{service} failed ({error_code(error)}).", retry_after=1)
