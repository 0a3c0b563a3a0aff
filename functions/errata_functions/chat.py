"""The function that answers questions and serves the pages."""

from errata_functions.http.function import HttpFunction
from errata_functions.routes import asking, openai, pages, recall, service

handler = HttpFunction(asking.routes, openai.routes, pages.routes, recall.routes, service.routes)
