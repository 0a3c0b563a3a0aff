"""One AWS client a service for the whole process, with timeouts that fit inside the gateway's 30 seconds."""

import threading
from functools import cache
from typing import Any

import botocore.session
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from errata.errors import StartupError, Unavailable

AWS_ERRORS = (BotoCoreError, ClientError)
CONNECTIONS = 32
READ_SECONDS = 3

_building = threading.RLock()  # a session is not thread-safe; its clients are


@cache
def _session() -> Any:
    # boto3's clients are botocore's; going through boto3 would add its S3 imports to every cold start.
    return botocore.session.get_session()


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
        signing_identity()
        return _session().create_client(service, config=config)


def signing_identity() -> tuple[Any, str]:
    """The credentials and the region."""
    try:
        with _building:
            credentials, region = _session().get_credentials(), _session().get_config_variable("region")
    except BotoCoreError as error:
        raise StartupError(f"The AWS configuration is unusable: {error}.") from error
    if not region:
        raise StartupError("No AWS region is set; set AWS_DEFAULT_REGION.")
    if credentials is None:
        raise StartupError("No AWS credentials were found; set AWS_PROFILE, or sign in with the AWS CLI.")
    return credentials, region


def error_code(error: Exception) -> str:
    return str(error.response["Error"].get("Code")) if isinstance(error, ClientError) else type(error).__name__


def unavailable(service: str, error: Exception) -> Unavailable:
    # The vendor's message names account ids and resources; it stays in the cause, for the log.
    return Unavailable(f"{service} failed ({error_code(error)}).", retry_after=1)
