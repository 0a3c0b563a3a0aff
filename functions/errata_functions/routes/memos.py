"""The admin's routes for memos."""

from errata_functions.http.routes import Routes

routes = Routes()
