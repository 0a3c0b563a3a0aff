import json
import re
import tomllib

import pytest

from errata.settings import PREFIX, Settings, load_settings
from errata_functions.handlers import FUNCTIONS
from tests.support.aws_iam import allows, statements
from tests.support.aws_template import ROOT, Stack, load

NAMES = [*FUNCTIONS, "stream", "indexer"]
KNOWN = {
    "Queue": "https://sqs.example/queue",
    "DeadLetterQueue": "https://sqs.example/dead",
    "Search.Outputs.Url": "https://search.example",
    "Search.Outputs.Name": "search",
}
SECRET = "arn:aws:secretsmanager:us-east-1:123456789012:secret:key-AbCdEf"
TABLES = "arn:aws:dynamodb:us-east-1:123456789012:table"
DOMAINS = "arn:aws:es:us-east-1:123456789012:domain"
MODELS = "arn:aws:bedrock:us-east-1::foundation-model"
INDEX = f"{DOMAINS}/search/errata-0a1b2c3d-model"
CHOICES = {
    "defaults": {},
    "bedrock": {
        "BedrockModel": "us.amazon.nova-lite-v1:0",
        "JudgeModel": "amazon.nova-micro-v1:0",
        "KnowledgeBaseId": "ABCDE12345",
        "Embedder": "bedrock",
        "EmbedderModel": "amazon.titan-embed-text-v2:0",
        "EmbedderDimension": "1024",
    },
    "openai": {
        "UpstreamUrl": "https://models.example/v1",
        "UpstreamModel": "large",
        "UpstreamApiKeySecretArn": SECRET,
        "Embedder": "openai",
        "EmbedderUrl": "https://models.example/v1",
        "EmbedderModel": "small",
        "EmbedderDimension": "1536",
        "EmbedderApiKeySecretArn": SECRET + "2",
        "AllowedOrigins": "https://a.example, https://b.example",
    },
    "sign-in": {
        "OidcIssuer": "https://login.example/pool",
        "OidcClientId": "errata",
        "OidcClientSecretArn": SECRET + "3",
        "OidcRoles": "it=admin, Customer care=reviewer:shop+docs",
    },
    "existing": {
        "ExistingSearchUrl": "https://mine.example",
        "ExistingSearchName": "mine",
        "ExistingTableName": "restored",
    },
}


def settings_of(stack, function="chat"):
    return load_settings({name: str(value) for name, value in stack.function(function)["Environment"].items()})


def who_may(action, resource, choice="defaults"):
    return {name for name in NAMES if allows(Stack(KNOWN, **CHOICES[choice]), name, action, resource)}


@pytest.mark.parametrize("parameters", CHOICES.values(), ids=CHOICES)
def test_valid_parameters_make_valid_settings(parameters):
    for name, value in parameters.items():
        assert re.fullmatch(load()["Parameters"][name].get("AllowedPattern", ".*"), value)
    assert settings_of(Stack(KNOWN, **parameters)).backend == "aws"


def test_every_variable_is_a_setting():
    assert set(Stack().function("chat")["Environment"]) <= {PREFIX + name.upper() for name in Settings.model_fields}


def test_a_new_stack_is_closed_to_the_public_and_logs_no_questions():
    settings = settings_of(Stack(KNOWN))
    assert (settings.public_access, settings.moderation, settings.log_questions) == (False, "review", False)


def test_the_stream_url_can_be_capped_or_left_out():
    assert Stack().function("stream")["ReservedConcurrentExecutions"] is None
    assert Stack(StreamConcurrency="20").function("stream")["ReservedConcurrentExecutions"] == "20"
    closed = Stack(Streaming="false")
    assert closed.names("AWS::Lambda::Url") == []
    assert "*" not in [closed.properties(name)["Principal"] for name in closed.names("AWS::Lambda::Permission")]


def test_timeouts_nest():
    stack = Stack(KNOWN)
    assert settings_of(stack).model_deadline < stack.function("chat")["Timeout"] < 30
    assert 120 < settings_of(stack, "stream").model_deadline < stack.function("stream")["Timeout"]
    assert stack.properties("Queue")["VisibilityTimeout"] >= 6 * stack.function("indexer")["Timeout"]


@pytest.mark.parametrize(
    ("action", "resource", "choice", "functions"),
    [
        ("dynamodb:Scan", f"{TABLES}/Table", "defaults", "admin indexer"),
        ("dynamodb:Scan", f"{TABLES}/restored", "existing", "admin indexer"),
        ("dynamodb:PutItem", f"{TABLES}/Table", "existing", ""),
        ("secretsmanager:GetSecretValue", "AdminToken", "defaults", "chat feedback corrections admin"),
        ("sqs:DeleteMessage", "Queue.Arn", "defaults", "indexer"),
        ("es:ESHttpPost", f"{INDEX}/_msearch", "defaults", "chat corrections admin indexer"),
        ("es:ESHttpPost", f"{INDEX}/_bulk", "defaults", "indexer"),
        ("es:ESHttpDelete", INDEX, "defaults", "indexer"),
        ("es:ESHttpPost", f"{DOMAINS}/mine/errata-0a1b2c3d-model/_bulk", "existing", "indexer"),
        ("es:ESHttpPost", f"{DOMAINS}/mine/orders/_msearch", "existing", ""),
        ("secretsmanager:GetSecretValue", SECRET, "openai", "chat admin indexer"),
        ("secretsmanager:GetSecretValue", SECRET + "2", "openai", "chat corrections admin indexer"),
        ("secretsmanager:GetSecretValue", SECRET + "3", "sign-in", "admin"),
        ("bedrock:InvokeModel", f"{MODELS}/another", "bedrock", ""),
        ("bedrock:InvokeModel", f"{MODELS}/amazon.nova-micro-v1:0", "bedrock", "chat admin indexer"),
        (
            "bedrock:InvokeModel",
            "arn:aws:bedrock:us-east-1:123456789012:inference-profile/us.amazon.nova-lite-v1:0",
            "bedrock",
            "chat admin indexer",
        ),
        (
            "bedrock:InvokeModelWithResponseStream",
            "arn:aws:bedrock:us-east-1:123456789012:inference-profile/us.amazon.nova-lite-v1:0",
            "bedrock",
            "chat admin indexer",
        ),
    ],
)
def test_only_these_functions_may(action, resource, choice, functions):
    behind_the_gateway = set(functions.split()) & set(FUNCTIONS)
    stream = {"stream"} if behind_the_gateway else set()  # it serves their routes too
    assert who_may(action, resource, choice) == set(functions.split()) | stream


@pytest.mark.parametrize("parameters", CHOICES.values(), ids=CHOICES)
def test_no_role_has_a_wildcard_action_and_only_tracing_has_every_resource(parameters):
    for statement in (found for name in NAMES for found in statements(Stack(KNOWN, **parameters), name)):
        assert "*" not in str(statement["Action"])
        assert statement["Resource"] != "*" or "xray:" in str(statement["Action"])


def test_the_domain_admits_exactly_the_roles_that_search():
    admitted = Stack().properties("Search")["Parameters"]["RoleArns"].split(",")
    assert set(admitted) == {f"{name.title()}Role.Arn" for name in who_may("es:ESHttpPost", f"{INDEX}/_msearch")}


def test_an_existing_domain_and_table_take_the_place_of_new_ones():
    stack = Stack(KNOWN, **CHOICES["existing"])
    assert "Search" not in stack.names("AWS::Serverless::Application")
    assert stack.names("AWS::DynamoDB::Table") == []
    assert (settings_of(stack).opensearch_url, settings_of(stack).table) == ("https://mine.example", "restored")


@pytest.mark.parametrize("name", Stack().names("AWS::Serverless::Application"))
def test_a_nested_stack_gets_the_parameters_and_has_the_outputs_that_are_used(name):
    properties = Stack().properties(name)
    nested = load(properties["Location"])
    assert set(properties["Parameters"]) == set(nested["Parameters"])
    assert set(re.findall(rf"{name}\.Outputs\.(\w+)", str(load()))) == set(nested["Outputs"])


def test_the_dashboard_is_json_and_every_alarm_has_a_remedy():
    path = "infra/monitoring.yaml"
    stack = Stack(dict.fromkeys(load(path)["Parameters"], "value"), path)
    assert json.loads(stack.properties("Dashboard")["DashboardBody"])["widgets"]
    remedies = re.findall(r"^## (\w+)$", (ROOT / "docs/alarms.md").read_text(), re.MULTILINE)
    assert remedies == stack.names("AWS::CloudWatch::Alarm")


@pytest.mark.parametrize("environment", ["dev", "prod"])
def test_samconfig_sets_only_parameters_that_exist(environment):
    deploy = tomllib.loads((ROOT / "samconfig.toml").read_text())[environment]["deploy"]["parameters"]
    assert {pair.split("=")[0] for pair in deploy["parameter_overrides"]} <= set(load()["Parameters"])


def test_the_sample_settings_are_valid_and_name_only_variables_that_sam_local_passes_on():
    sample = json.loads((ROOT / "infra/local-settings.json").read_text())["Parameters"]
    declared = {name: str(value) for name, value in Stack().function("chat")["Environment"].items()}
    assert set(sample) <= set(declared)
    assert load_settings(declared | sample).public_access
