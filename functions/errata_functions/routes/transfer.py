"""Import, export, backup and restore."""

from errata_functions.http.routes import Routes
from errata_functions.routes import transfer_backup, transfer_export, transfer_import

routes = Routes([*transfer_import.routes, *transfer_export.routes, *transfer_backup.routes])
