"""The team's own systems on loopback: an OpenID Connect provider, and a receiver of webhooks."""

import base64
import hashlib
import json
import secrets
import threading
import time
from contextlib import contextmanager, suppress
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import rsa

CLIENT_ID, CLIENT_SECRET = "errata-console", "the-client-secret"


@contextmanager
def serving(answer):
    """`answer(request, body)` gives a status, headers and a body, or None once it has written by itself."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            if reply := answer(self, self.rfile.read(int(self.headers.get("Content-Length", 0)))):
                self.send_response(reply[0])
                for name, value in (reply[1] | {"Content-Length": len(reply[2])}).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(reply[2])

        do_POST = do_GET

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@cache
def private_key(name):
    return rsa.generate_private_key(65537, 2048)


class Provider:
    """It signs in whoever `claims` describes, and checks the client's secret, PKCE and that a code is used once."""

    def __init__(self):
        self.claims = {"sub": "1234", "email": "dana@example.org", "groups": ["support"]}
        self.url, self._codes = None, {}

    @property
    def settings(self):
        roles = "it=admin, support=reviewer:shop+docs, sales=reviewer:leads, staff=viewer"
        client = {"oidc_client_id": CLIENT_ID, "oidc_client_secret": CLIENT_SECRET}
        return {"oidc_issuer": self.url, "oidc_roles": roles, **client}

    def token(self, key="own", **changed):
        """A claim given as None is left out."""
        claims = {"iss": self.url, "aud": CLIENT_ID, "exp": time.time() + 300} | self.claims | changed
        given = {name: value for name, value in claims.items() if value is not None}
        return jwt.encode(given, private_key(key), "RS256", {"kid": "own"})

    def answer(self, request, body):
        path, query = urlsplit(request.path)[2:4]
        if path == "/authorize":
            asked, code = dict(parse_qsl(query)), secrets.token_hex()
            self._codes[code] = asked
            return (
                302,
                {"Location": f"{asked['redirect_uri']}?{urlencode({'code': code, 'state': asked['state']})}"},
                b"",
            )
        if path == "/token":
            reply = self._redeem(dict(parse_qsl(body.decode())), request.headers["Authorization"])
        elif path == "/keys":
            reply = {
                "keys": [jwt.algorithms.RSAAlgorithm.to_jwk(private_key("own").public_key(), True) | {"kid": "own"}]
            }
        else:
            paths = {
                "authorization_endpoint": "/authorize",
                "token_endpoint": "/token",
                "jwks_uri": "/keys",
                "issuer": "",
            }
            reply = {name: self.url + path for name, path in paths.items()}
        return 400 if "error" in reply else 200, {"Content-Type": "application/json"}, json.dumps(reply).encode()

    def _redeem(self, form, authorization):
        if authorization != f"Basic {base64.b64encode(f'{CLIENT_ID}:{CLIENT_SECRET}'.encode()).decode()}":
            return {"error": "invalid_client"}
        asked = self._codes.pop(form["code"], {})
        challenge = base64.urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest()).decode()
        if (asked.get("code_challenge"), asked.get("redirect_uri")) != (challenge.rstrip("="), form["redirect_uri"]):
            return {"error": "invalid_grant"}
        return {"id_token": self.token(**{"nonce": asked["nonce"]} | self.claims)}


class Receiver:
    def __init__(self):
        self.url, self.status, self.trickles, self.received = None, 200, False, []

    @property
    def events(self):
        return [json.loads(body) for _, body in self.received]

    def answer(self, request, body):
        self.received.append((dict(request.headers), body))
        if not self.trickles:
            return self.status, {"Location": f"{self.url}/elsewhere"}, b""
        with suppress(OSError):
            while self.trickles:
                request.wfile.write(b"H")
                time.sleep(0.02)
        return None


@pytest.fixture
def provider():
    provider = Provider()
    with serving(provider.answer) as provider.url:
        yield provider


@pytest.fixture
def receiver():
    receiver = Receiver()
    with serving(receiver.answer) as receiver.url:
        yield receiver
        receiver.trickles = False
