"""The function behind the rest of the admin's routes."""

from errata_functions.http.function import HttpFunction
from errata_functions.routes import cache, keys, memos, transfer, upkeep

handler = HttpFunction(cache.routes, keys.routes, memos.routes, transfer.routes, upkeep.routes)
