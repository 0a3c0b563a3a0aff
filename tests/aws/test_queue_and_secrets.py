import pytest

from errata.adapters.aws.services import KEEP_SECONDS, RECHECK_SECONDS, AwsSecrets, SecretCache, client
from errata.errors import StartupError, Unavailable
from errata.wiring import aws
from tests.support import aws_faults as faults
from tests.support.aws import aws_client
from tests.support.aws_faults import ALWAYS


@pytest.fixture
def secrets(aws_settings, clock):
    return AwsSecrets(aws_settings, SecretCache(lambda: client("secretsmanager"), clock))


def rotate(settings, value):
    aws_client("secretsmanager").put_secret_value(SecretId=settings.admin_token_secret, SecretString=value)


def test_a_message_refused_under_http_200_is_sent_again_alone(aws_backend, aws_settings, server):
    bodies, delivered = [f"message {n}" for n in range(25)], []
    server.inject("SendMessageBatch", faults.refuse_the_first_message)
    aws.queue(aws_settings).send(bodies)
    aws_backend.drain(lambda event, context: delivered.extend(record["body"] for record in event["Records"]))
    assert sorted(delivered) == sorted(bodies)


@pytest.mark.parametrize("fault", [faults.refuse_the_first_message, faults.throttle, faults.hang_up])
def test_a_send_that_keeps_failing_is_reported(aws_settings, server, fault):
    server.inject("sqs", fault, ALWAYS)
    with pytest.raises(Unavailable, match="SQS"):
        aws.queue(aws_settings).send(["one", "two"])


def test_a_rotated_token_works_within_seconds_and_ends_the_old_one(secrets, aws_backend, aws_settings, clock):
    assert secrets.accepts_admin_token(aws_backend.admin_token)
    rotate(aws_settings, "the new token\n")
    clock.now += RECHECK_SECONDS + 1
    assert secrets.accepts_admin_token("the new token")
    assert not secrets.accepts_admin_token(aws_backend.admin_token)


def test_an_old_token_ends_even_if_nobody_uses_the_new_one(secrets, aws_backend, aws_settings, clock):
    assert secrets.accepts_admin_token(aws_backend.admin_token)
    rotate(aws_settings, "the new token")
    clock.now += KEEP_SECONDS + 1
    assert not secrets.accepts_admin_token(aws_backend.admin_token)


def test_wrong_tokens_do_not_each_cost_a_call(secrets, server):
    assert not any(secrets.accepts_admin_token(token) for token in ["", "wrong", "é", "\ud800"])
    assert [call.operation for call in server.calls].count("GetSecretValue") == 1


def test_a_secret_already_read_outlives_an_outage(secrets, server, clock):
    key = secrets.signing_key()
    server.inject("secretsmanager", faults.throttle, ALWAYS)
    clock.now += KEEP_SECONDS + 1
    assert secrets.signing_key() == key
    with pytest.raises(Unavailable):
        secrets.accepts_admin_token("any")


def test_a_blank_secret_does_not_admit_a_blank_token(secrets, aws_settings):
    rotate(aws_settings, " ")
    with pytest.raises(StartupError):
        secrets.accepts_admin_token("")
