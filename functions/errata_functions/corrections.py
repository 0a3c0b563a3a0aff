"""The function that takes corrections, and serves their review and editing."""

from errata_functions.http.function import HttpFunction
from errata_functions.routes import correcting, corrections, review

handler = HttpFunction(correcting.routes, corrections.routes, review.routes)
