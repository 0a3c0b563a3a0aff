"""Reads template.yaml as CloudFormation would, so that tests use the stack's own definitions."""

import re
from functools import cache, cached_property
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[2]
REGION = "us-east-1"
ACCOUNT = "123456789012"
STACK_ID = f"arn:aws:cloudformation:{REGION}:{ACCOUNT}:stack/errata/{{}}-0000-0000-0000-000000000000"


class _Loader(yaml.SafeLoader):
    pass


def _intrinsic(loader, tag, node):
    if isinstance(node, yaml.ScalarNode):
        return {f"!{tag}": loader.construct_scalar(node)}
    return {f"!{tag}": loader.construct_sequence(node, deep=True)}


_Loader.add_multi_constructor("!", _intrinsic)


@cache
def load(path="template.yaml"):
    return yaml.load((ROOT / path).read_text(), _Loader)


class Stack:
    """A template with its parameters chosen. `known` holds what !Ref and !GetAtt give for its resources."""

    def __init__(self, known=(), path="template.yaml", **parameters):
        self.template = load(path)
        defaults = {
            name: str(spec["Default"]) for name, spec in self.template["Parameters"].items() if "Default" in spec
        }
        pseudo = {
            "AWS::Region": REGION,
            "AWS::AccountId": ACCOUNT,
            "AWS::NoValue": None,
            "AWS::Partition": "aws",
            "AWS::StackName": "errata",
            "AWS::StackId": STACK_ID.format("0a1b2c3d"),
        }
        self.known = pseudo | defaults | parameters | dict(known)

    def names(self, resource_type):
        return [
            name
            for name, resource in self.template["Resources"].items()
            if resource["Type"] == resource_type and self._holds(resource.get("Condition"))
        ]

    def properties(self, name):
        return self.resolve(self.template["Resources"][name]["Properties"])

    def function(self, name):
        """A function's properties over the global ones. `name` is its module's, such as "chat"."""
        own = self.properties(f"{name.title()}Function")
        shared = self.resolve(self.template["Globals"]["Function"])
        variables = shared["Environment"]["Variables"] | own.get("Environment", {}).get("Variables", {})
        return shared | own | {"Environment": variables}

    def function_for(self, method, path):
        """Where the gateway sends a request: to a whole match, else the longest greedy one, else the default."""
        matches = [(rank, name) for key, name in self._routes if (rank := _rank(key, method, path)) is not None]
        return max(matches)[1] if matches else None

    def resolve(self, node):
        match node:
            case {"!Ref": name} | {"!GetAtt": name}:
                return self._value(name)
            case {"!Sub": str(text)}:
                return self.resolve({"!Sub": [text, {}]})
            case {"!Sub": [text, local]}:
                values = self.resolve(local)
                return re.sub(r"\$\{([^}]+)\}", lambda found: values.get(found[1]) or self._value(found[1]), text)
            case {"!If": [condition, yes, no]}:
                return self.resolve(yes if self._holds(condition) else no)
            case {"!Equals": [left, right]}:
                return str(self.resolve(left)) == str(self.resolve(right))
            case {"!Not": [condition]}:
                return not self.resolve(condition)
            case {"!Select": [position, values]}:
                return self.resolve(values)[position]
            case {"!Split": [separator, text]}:
                return self.resolve(text).split(separator)
            case dict():
                assert not any(key.startswith("!") for key in node), f"cannot resolve {node}"
                return {key: self.resolve(value) for key, value in node.items()}
            case list():
                return [value for value in map(self.resolve, node) if value is not None]
        return node

    @cached_property
    def _routes(self):
        """Each route's key, with its function."""
        routes = []
        for route in map(self.properties, self.names("AWS::ApiGatewayV2::Route")):
            integration = self.properties(route["Target"].removeprefix("integrations/"))
            routes.append((route["RouteKey"], integration["IntegrationUri"].removesuffix("Function.Arn").lower()))
        return routes

    def _holds(self, condition):
        return condition is None or self.resolve(self.template["Conditions"][condition])

    def _value(self, name):
        if name not in self.known:
            assert name.split(".")[0] in self.template["Resources"], f"{name} is not in the template"
        return self.known.get(name, name)


def _rank(route_key, method, path):
    if route_key == "$default":
        return (0,)
    route_method, route_path = route_key.split()
    pattern = re.sub(r"\{\w+\}", "[^/]+", route_path.replace("{proxy+}", ".+"))
    if route_method not in (method, "ANY") or not re.fullmatch(pattern, path):
        return None
    fixed_steps = ["{" not in step for step in route_path.split("/")]
    return (1 if "+" in route_path else 2, fixed_steps, route_method == method)
