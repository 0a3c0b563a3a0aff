"""The chat page, the console and their files."""

from errata_functions.http.routes import Routes

routes = Routes()
