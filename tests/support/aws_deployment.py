"""The built functions behind the template's routes, with the test client of the API suite in front."""

import json

from errata_cli.server.gateway import Gateway, http_event
from tests.support.app import Client
from tests.support.aws_iam import refused
from tests.support.aws_lambda import BuiltFunction


class Deployment:
    def __init__(self, backend, **parameters):
        backend.stack.known |= parameters
        self.backend = backend
        self.functions = {}
        self.gateway = _TemplateGateway(self)
        self.admin = Client(self, backend.admin_token)

    def function(self, name):
        if name not in self.functions:
            self.functions[name] = BuiltFunction(name, self.backend)
        return self.functions[name]

    def stream(self, method, path, body=None, token=None):
        """A request at StreamUrl."""
        headers = [("authorization", f"Bearer {token}")] if token else []
        return self.function("stream")(http_event(method, path, "", headers, json.dumps(body).encode(), "127.0.0.1"))

    def visitor(self):
        return Client(self)

    def app_client(self):
        return Client(self, self.admin.post("/api/keys", {"space": "default", "name": "test"})["key"])

    def drain(self):
        assert self.backend.drain(self.function("indexer")) == 0, self.function("indexer").log()

    def sweep(self):
        self.function("indexer")({"source": "aws.events", "detail-type": "Scheduled Event"})

    def refused_calls(self):
        """By function, the calls so far that its role does not allow."""
        stack, calls = self.backend.stack, self.backend.server.calls
        found = {name: refused(stack, name, [c for c in calls if c.caller == name]) for name in self.functions}
        return {name: permissions for name, permissions in found.items() if permissions}

    def close(self):
        for function in self.functions.values():
            function.close()


class _TemplateGateway(Gateway):
    def __init__(self, deployment):
        def dispatch(event, context):
            name = deployment.backend.stack.function_for(event["requestContext"]["http"]["method"], event["rawPath"])
            return deployment.function(name)(event)

        self._function = dispatch
