"""A node with its console and two users, and a client for it."""

import json
from contextlib import closing, contextmanager
from functools import cache
from http.client import HTTPConnection, HTTPSConnection
from types import SimpleNamespace
from urllib.parse import urlsplit

from node.console.server import serving
from node.ledger import accounts
from node.ledger.tables import User
from node.service import running_node

PASSWORD = "correct horse battery"
_hashed = cache(accounts.hashed)


def add_users(ledger):
    with ledger.transaction() as session:
        for role in ("viewer", "administrator"):
            session.add(User(name=role, role=role, password_hash=_hashed(PASSWORD)))


@contextmanager
def running_console(bench, **settings):
    add_users(bench.ledger)
    console = {"port": 0} | settings.pop("console", {})
    bench.configure(workers=1, listen={"port": 0}, console=console, **settings)
    with running_node(bench.config) as node, serving(bench.config, node) as url:
        yield Client(url)


class Client:
    def __init__(self, url, headers=None, context=None, source=None):
        self.url, self.headers, self.context, self.source = url, headers or {}, context, source

    def call(self, method, path, body=None, **headers):
        options = {"timeout": 120, "source_address": self.source and (self.source, 0)}
        kind = HTTPSConnection if self.context else HTTPConnection
        options |= {"context": self.context} if self.context else {}
        headers = self.headers | {name.replace("_", "-"): x for name, x in headers.items()}
        if isinstance(body, dict):
            body, headers = json.dumps(body), {"Content-Type": "application/json"} | headers
        with closing(kind(urlsplit(self.url).netloc, **options)) as connection:
            connection.request(method, path, body, headers)
            response = connection.getresponse()
            content = response.read()
        is_json = response.headers.get_content_type() == "application/json"
        return SimpleNamespace(
            status=response.status,
            headers=response.headers,
            content=content,
            json=json.loads(content) if is_json else None,
        )

    def get(self, path):
        response = self.call("GET", path)
        assert response.status == 200, response.content
        return response.content if response.json is None else response.json

    def post(self, path, **body):
        response = self.call("POST", path, body)
        assert response.status == 200, response.content
        return response.json

    def as_user(self, name):
        token = self.post("/api/login", name=name, password=PASSWORD)["token"]
        return Client(self.url, {"Authorization": f"Bearer {token}"}, self.context, self.source)


def first_finding(client, number=1):
    """Return the addresses of a study's result, of a marked image, and of its first mark."""
    view = client.get(f"/api/studies/{number}")
    images = (x for pair in view["pairs"] for x in (pair["right"], pair["left"]) if x)
    image = min((x for x in images if x["marks"]), key=lambda x: x["marks"][0]["operating_point"])
    result = f"/studies/{number}/revisions/{view['result']['revision']}"
    place = f"{result}/images/{image['number']}"
    return result, place, f"{place}/findings/{image['marks'][0]['id']}"
