"""The function that answers questions. It stands apart from `handlers` so that no asker waits for the rest to load."""

from errata_functions.app import Api
from errata_functions.routes import asking, check, openai, openai_responses, pages, service

handler = Api(asking.routes, check.routes, openai.routes, openai_responses.routes, pages.routes, service.routes)
