"""The function that takes votes."""

from errata_functions.http.function import HttpFunction
from errata_functions.routes import feedback

handler = HttpFunction(feedback.routes)
