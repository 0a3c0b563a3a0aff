"""Memos for apps that run their own loop."""

from errata_functions.http.routes import Routes

routes = Routes()
