"""A pytest plugin: the stack's table, queues and secrets on moto, and an index prefix on a real OpenSearch node."""

import json
import os
import uuid
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache

import boto3
import pytest

from tests.support import opensearch
from tests.support.aws_iam import roles_enforced
from tests.support.aws_server import AwsServer
from tests.support.aws_template import REGION, STACK_ID, Stack

_TABLE_PROPERTIES = ("BillingMode", "AttributeDefinitions", "KeySchema", "GlobalSecondaryIndexes")
_RESOURCE_SETTINGS = """
    backend table queue_url opensearch_url opensearch_index admin_token_secret signing_key_secret
"""


@cache
def aws_server():
    """Starts moto and points this process and its children at it, for good: the adapters keep their clients."""
    from errata.adapters.aws import index, services

    # moto serves one request at a time, and on a busy machine that can outlast timeouts that are meant for AWS.
    services.READ_SECONDS = index.SEARCH_SECONDS = 30
    server = AwsServer()
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        del os.environ[name]
    os.environ.update(
        AWS_ENDPOINT_URL=server.url,
        AWS_DEFAULT_REGION=REGION,
        AWS_ACCESS_KEY_ID="testing",
        AWS_SECRET_ACCESS_KEY="testing",
        AWS_EC2_METADATA_DISABLED="true",
        AWS_CONFIG_FILE=os.devnull,
        AWS_SHARED_CREDENTIALS_FILE=os.devnull,
    )
    return server


@cache
def aws_client(service):
    """The tests' own client, told apart from the product's by its access key."""
    return _session().client(service, endpoint_url=aws_server().url)


@cache
def _session():
    aws_server()
    return boto3.Session("harness", "testing", region_name=REGION)


@dataclass
class LambdaContext:
    function_name: str = "indexer"
    function_version: str = "$LATEST"
    memory_limit_in_mb: int = 1769
    invoked_function_arn: str = "arn:aws:lambda:us-east-1:123456789012:function:indexer"
    aws_request_id: str = "request"

    def get_remaining_time_in_millis(self):
        return 60_000


class AwsBackend:
    def __init__(self):
        opensearch.node_url()
        self.server = aws_server()
        self._id = uuid.uuid4().hex[:8]
        self.stack = Stack(
            {
                "AWS::StackId": STACK_ID.format(self._id),
                "Search.Outputs.Url": self.server.url,
                "Search.Outputs.Name": "search",
            }
        )
        self._make_table()
        self._make_queue("DeadLetterQueue")
        self._make_queue("Queue")
        self.admin_token = self._make_secret("AdminToken")
        self._make_secret("SigningKey")
        environment = self.stack.function("chat")["Environment"]
        self.settings = {name: environment[f"ERRATA_{name.upper()}"] for name in _RESOURCE_SETTINGS.split()}

    def drain(self, handler):
        """Deliver every waiting message, and those sent meanwhile, as Lambda would. Returns how many failed."""
        sqs, url = aws_client("sqs"), self.settings["queue_url"]
        failed = []
        try:
            while messages := self.receive():
                failed += messages  # a handler that raises fails its whole batch
                reply = handler(self.event(messages), LambdaContext()) or {}
                refused = {failure["itemIdentifier"] for failure in reply.get("batchItemFailures", [])}
                done = [message for message in messages if message["MessageId"] not in refused]
                failed = [message for message in failed if message not in done]
                if done:
                    entries = [{"Id": str(n), "ReceiptHandle": m["ReceiptHandle"]} for n, m in enumerate(done)]
                    sqs.delete_message_batch(QueueUrl=url, Entries=entries)
        finally:
            for message in failed:
                sqs.change_message_visibility(QueueUrl=url, ReceiptHandle=message["ReceiptHandle"], VisibilityTimeout=0)
        return len(failed)

    def receive(self, queue="Queue"):
        size = self.stack.template["Resources"]["IndexerFunction"]["Properties"]["Events"]["Messages"]["Properties"]
        reply = aws_client("sqs").receive_message(
            QueueUrl=self.stack.known[queue], MaxNumberOfMessages=size["BatchSize"], MessageSystemAttributeNames=["All"]
        )
        return reply.get("Messages", [])

    def event(self, messages):
        source = {"eventSource": "aws:sqs", "eventSourceARN": self.stack.known["Queue.Arn"], "awsRegion": REGION}
        records = [
            {
                "messageId": message["MessageId"],
                "receiptHandle": message["ReceiptHandle"],
                "body": message["Body"],
                "attributes": message["Attributes"],
                "messageAttributes": {},
                "md5OfBody": message["MD5OfBody"],
                **source,
            }
            for message in messages
        ]
        return {"Records": records}

    def wipe_index(self):
        opensearch.wipe(self.settings["opensearch_index"])

    def close(self):
        from moto.core.model_instances import reset_model_data

        self.server.heal()
        known = self.stack.known
        aws_client("dynamodb").delete_table(TableName=known["Table"])
        for queue in ("Queue", "DeadLetterQueue"):
            aws_client("sqs").delete_queue(QueueUrl=known[queue])
        self.wipe_index()
        self.server.calls.clear()
        reset_model_data()  # moto would keep every copy that it made of the table

    def _make_table(self):
        properties, name = self.stack.properties("Table"), f"errata-{self._id}"
        aws_client("dynamodb").create_table(TableName=name, **{p: properties[p] for p in _TABLE_PROPERTIES})
        self.stack.known["Table"] = name

    def _make_queue(self, name):
        sqs = aws_client("sqs")
        attributes = {key: json.dumps(value) for key, value in self.stack.properties(name).items()}
        url = sqs.create_queue(QueueName=f"{name}-{self._id}", Attributes=attributes)["QueueUrl"]
        arn = sqs.get_queue_attributes(QueueUrl=url, AttributeNames=["QueueArn"])["Attributes"]["QueueArn"]
        self.stack.known |= {name: url, f"{name}.Arn": arn}

    def _make_secret(self, name):
        secrets = aws_client("secretsmanager")
        value = secrets.get_random_password(**self.stack.properties(name)["GenerateSecretString"])["RandomPassword"]
        self.stack.known[name] = secrets.create_secret(Name=f"{name}-{self._id}", SecretString=value)["ARN"]
        return value


@contextmanager
def fresh_backend():
    backend = AwsBackend()
    try:
        with roles_enforced(backend):
            yield backend
    finally:
        backend.close()


@pytest.fixture
def aws_backend():
    with fresh_backend() as backend:
        yield backend
