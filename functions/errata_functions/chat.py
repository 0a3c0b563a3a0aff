"""The function that answers questions and serves the pages."""

from errata_functions.loading import lasting_objects

with lasting_objects():
    from errata_functions.http.function import HttpFunction
    from errata_functions.http.routes import Route
    from errata_functions.routes import asking


def _other_routes() -> list[Route]:
    from errata_functions.routes import openai, pages, recall, service

    return [*openai.routes, *pages.routes, *recall.routes, *service.routes]


handler = HttpFunction(asking.routes, on_demand=_other_routes)
