"""One AWS client a service, with timeouts that fit inside the gateway's 30 seconds; the queue; and the secrets."""

import hmac
import threading
import time
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from errata.errors import StartupError, Unavailable
from errata.ports import Clock
from errata.settings import Settings

AWS_ERRORS = (BotoCoreError, ClientError)
CONNECTIONS = 32
READ_SECONDS = 3
_building = threading.Lock()  # a session is not thread-safe; its clients are
_BATCH = 10
_ATTEMPTS = 2
KEEP_SECONDS = 300
RECHECK_SECONDS = 10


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


class SqsQueue:
    def __init__(self, client: Any, url: str) -> None:
        self._client = client
        self._url = url

    def send(self, bodies: Sequence[str]) -> None:
        for start in range(0, len(bodies), _BATCH):
            self._send_batch({str(n): body for n, body in enumerate(bodies[start : start + _BATCH])})

    def _send_batch(self, waiting: dict[str, str]) -> None:
        for _ in range(_ATTEMPTS):
            entries = [{"Id": name, "MessageBody": body} for name, body in waiting.items()]
            try:
                reply = self._client.send_message_batch(QueueUrl=self._url, Entries=entries)
            except AWS_ERRORS as error:
                raise unavailable("SQS", error) from error
            # Messages fail one by one, under HTTP 200.
            waiting = {failed["Id"]: waiting[failed["Id"]] for failed in reply.get("Failed", [])}
            if not waiting:
                return
        raise Unavailable(f"SQS refused a message ({reply['Failed'][0]['Code']}).", retry_after=1)


class SecretCache:
    def __init__(self, connect: Callable[[], Any], clock: Clock = time.monotonic) -> None:
        self._connect = connect
        self._clock = clock
        self._kept: dict[str, tuple[str, float]] = {}

    def read(self, secret_id: str, max_age: float = KEEP_SECONDS) -> str:
        value, read_at = self._kept.get(secret_id, (None, 0.0))
        if value is not None and self._clock() - read_at < max_age:
            return value
        try:
            value = str(self._connect().get_secret_value(SecretId=secret_id).get("SecretString", "")).strip()
        except AWS_ERRORS as error:
            if value is None:  # otherwise the last value outlives the outage
                raise unavailable("Secrets Manager", error) from error
        if not value:
            raise StartupError("A secret in Secrets Manager holds no text.")
        self._kept[secret_id] = (value, self._clock())
        return value


class AwsSecrets:
    def __init__(self, settings: Settings, cache: SecretCache) -> None:
        self._settings = settings
        self._cache = cache

    def accepts_admin_token(self, token: str) -> bool:
        if self._settings.admin_token:
            return _same(token, self._settings.admin_token)
        if not (secret := self._settings.admin_token_secret):
            return False
        # An unknown token may be the freshly rotated one. Guesses cost at most one call in RECHECK_SECONDS.
        return _same(token, self._cache.read(secret)) or _same(token, self._cache.read(secret, RECHECK_SECONDS))

    def signing_key(self) -> bytes:
        if not self._settings.signing_key_secret:
            raise StartupError("Bad setting: ERRATA_BACKEND=aws also needs ERRATA_SIGNING_KEY_SECRET.")
        return self._cache.read(self._settings.signing_key_secret).encode()


def _same(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(errors="surrogatepass"), expected.encode())
