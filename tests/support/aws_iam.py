"""Checks recorded calls against the roles in template.yaml."""

from collections import defaultdict
from contextlib import contextmanager
from fnmatch import fnmatchcase
from unittest.mock import patch
from urllib.parse import unquote, urlsplit

from errata_functions.app import Api
from errata_functions.indexer import Indexer
from tests.support.aws_template import ACCOUNT, REGION

# A transaction is authorised action by action.
_IN_A_TRANSACTION = {
    "Put": "PutItem",
    "Update": "UpdateItem",
    "Delete": "DeleteItem",
    "ConditionCheck": "ConditionCheckItem",
}


@contextmanager
def roles_enforced(backend):
    """Fails if a handler in this process makes a call that its role does not allow."""
    calls, running = backend.server.calls, defaultdict(set)

    def watched(kind, name_of):
        original = kind.__call__

        def call(handler, event, context):
            first = len(calls)
            try:
                return original(handler, event, context)
            finally:
                for position in range(first, len(calls)):
                    running[position].add(name_of(event))

        return patch.object(kind, "__call__", call)

    def routed(event):
        return backend.stack.function_for(event["requestContext"]["http"]["method"], event["rawPath"])

    with watched(Api, routed), watched(Indexer, lambda event: "indexer"):
        yield
    # A call made while several functions ran may be any one's.
    needed = {
        (tuple(sorted(names)), permission)
        for position, names in running.items()
        if calls[position].caller != "harness"
        for permission in permissions(calls[position])
    }
    denied = [(names, need) for names, need in needed if not any(allows(backend.stack, n, *need) for n in names)]
    assert not denied, f"the roles in template.yaml do not allow {denied}"


def statements(stack, function):
    role = stack.template["Resources"][f"{function.title()}Function"]["Properties"]["Role"]["!GetAtt"].removesuffix(
        ".Arn"
    )
    policies = stack.properties(role)["Policies"]
    policies += [
        policy for name in stack.names("AWS::IAM::Policy") if role in (policy := stack.properties(name))["Roles"]
    ]
    return [statement for policy in policies for statement in policy["PolicyDocument"]["Statement"]]


def allows(stack, function, action, resource):
    """A statement with a condition counts for nothing here."""
    return any(
        statement["Effect"] == "Allow"
        and "Condition" not in statement
        and any(fnmatchcase(action, pattern) for pattern in _listed(statement["Action"]))
        and any(fnmatchcase(resource, pattern) for pattern in _listed(statement["Resource"]))
        for statement in statements(stack, function)
    )


def refused(stack, function, calls):
    needed = {permission for call in calls for permission in permissions(call)}
    return sorted(permission for permission in needed if not allows(stack, function, *permission))


def permissions(call):
    """The actions and resources that IAM checks for a call."""
    body, path = call.body, unquote(urlsplit(call.path).path)
    match call.service, call.operation:
        case "dynamodb", "TransactWriteItems":
            actions = [action for item in body["TransactItems"] for action in item.items()]
            return [(f"dynamodb:{_IN_A_TRANSACTION[kind]}", _table(request["TableName"])) for kind, request in actions]
        case "dynamodb", "BatchGetItem":
            return [("dynamodb:BatchGetItem", _table(name)) for name in body["RequestItems"]]
        case "dynamodb", operation:
            index = f"/index/{body['IndexName']}" if "IndexName" in body else ""
            return [(f"dynamodb:{operation}", _table(body["TableName"]) + index)]
        case "sqs", operation:
            return [(f"sqs:{operation.removesuffix('Batch')}", _arn("sqs", body["QueueUrl"].split("/")[-1]))]
        case "secretsmanager", operation:
            return [(f"secretsmanager:{operation}", body["SecretId"])]
        case "es", _:
            return [(f"es:ESHttp{call.method.title()}", _arn("es", f"domain/search{path}"))]
        case "bedrock", "retrieve":
            return [("bedrock:Retrieve", _arn("bedrock", f"knowledge-base/{path.split('/')[2]}"))]
        case "bedrock", "converse" | "invoke":
            return [("bedrock:InvokeModel", f"arn:aws:bedrock:{REGION}::foundation-model/{path.split('/')[2]}")]
        case "bedrock", "converse-stream":
            model = f"arn:aws:bedrock:{REGION}::foundation-model/{path.split('/')[2]}"
            return [("bedrock:InvokeModelWithResponseStream", model)]
    raise AssertionError(f"no rule for {call.service} {call.operation}")


def _table(name):
    return _arn("dynamodb", f"table/{name}")


def _arn(service, resource):
    return f"arn:aws:{service}:{REGION}:{ACCOUNT}:{resource}"


def _listed(value):
    return value if isinstance(value, list) else [value]
