"""Import, export, backup and restore."""

from errata_functions.http.routes import Routes

routes = Routes()
