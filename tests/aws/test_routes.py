import re

import pytest

from errata_functions.handlers import FUNCTIONS
from tests.support.aws_template import Stack

STACK = Stack()
ROUTES = [(route.method, route.path, name) for name, function in FUNCTIONS.items() for route in function.routes]


def test_the_gateway_sends_every_route_to_its_function():
    reached = [
        (method, path, STACK.function_for(method, re.sub(r"\{\w+\}", "abc", path))) for method, path, _ in ROUTES
    ]
    assert reached == ROUTES


@pytest.mark.parametrize("name", STACK.names("AWS::ApiGatewayV2::Route"))
def test_the_template_has_no_route_that_is_not_needed(name):
    without = Stack()
    without.template = STACK.template | {"Resources": dict(STACK.template["Resources"])}
    del without.template["Resources"][name]
    assert any(without.function_for(method, re.sub(r"\{\w+\}", "abc", path)) != owner for method, path, owner in ROUTES)


def test_the_template_deploys_every_function_and_lets_the_gateway_call_the_http_ones():
    deployed = [f"{name.title()}Function" for name in [*FUNCTIONS, "stream", "indexer"]]
    assert STACK.names("AWS::Serverless::Function") == deployed
    permissions = [STACK.properties(name) for name in STACK.names("AWS::Lambda::Permission")]
    callable_ = [each["FunctionName"] for each in permissions if each["Principal"] == "apigateway.amazonaws.com"]
    assert callable_ == [f"{name.title()}Function" for name in FUNCTIONS]
