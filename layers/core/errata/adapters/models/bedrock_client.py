"""Bedrock clients, and their errors in Errata's terms."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import boto3
from botocore import exceptions
from botocore.config import Config

from errata.adapters.models.retrying import RemoteFailure
from errata.errors import StartupError

logger = logging.getLogger(__name__)


def bedrock_client(service: str, timeout: float) -> Any:
    # botocore's own retries know nothing of the request's deadline.
    config = Config(
        connect_timeout=min(timeout, 3),
        read_timeout=timeout,
        retries={"total_max_attempts": 1},
        max_pool_connections=32,
    )
    try:
        return boto3.session.Session().client(service, config=config)
    except exceptions.NoRegionError:
        raise StartupError("Bedrock needs a region: set AWS_DEFAULT_REGION.") from None


@contextmanager
def bedrock_failures() -> Iterator[None]:
    try:
        yield
    except exceptions.ClientError as error:
        details, metadata = error.response.get("Error", {}), error.response.get("ResponseMetadata", {})
        wait = metadata.get("HTTPHeaders", {}).get("retry-after", "")
        status = metadata.get("HTTPStatusCode", 500)
        if status in (401, 403):  # the caller is not told which permission is missing, so the operator must be
            logger.error("Bedrock refused the call: %s", error)
        raise RemoteFailure(
            f"{details.get('Code')}: {details.get('Message')}",
            status,
            retry_after=float(wait) if wait.isdecimal() else None,
        ) from error
    except exceptions.ParamValidationError as error:
        raise RemoteFailure(str(error), 400) from error
    except exceptions.ReadTimeoutError as error:
        raise TimeoutError from error
    except (exceptions.NoCredentialsError, exceptions.PartialCredentialsError) as error:
        raise RemoteFailure(
            "needs AWS credentials, and none were found.", code="upstream_credentials", final=True
        ) from error
    except exceptions.BotoCoreError as error:
        raise RemoteFailure(f"could not be reached ({type(error).__name__}).", code="upstream_unreachable") from error
