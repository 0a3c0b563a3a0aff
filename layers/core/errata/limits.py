"""Sizes that Errata accepts."""

QUESTION_CHARS = 8_000
ANSWER_CHARS = 50_000
VARIANTS = 50
REQUEST_BYTES = 1_048_576
PROXIED_REQUEST_BYTES = 20 * REQUEST_BYTES  # on /v1, where a request may hold images or a batch to embed
JSON_DEPTH = 64
MESSAGES = 1_000
SOURCES = 20
SOURCE_CHARS = 1_000
TAGS = 20
TAG_CHARS = 100
PHRASES = 12
PHRASE_CHARS = 200
COMMENT_CHARS = 2_000
NAME_CHARS = 200
COUNTER_EXAMPLES = 50
PROPOSALS = 20
PAGE_ITEMS = 200
# DynamoDB holds 400 KB an item. Both back ends keep to it, so that a laptop's data always moves to AWS.
RECORD_BYTES = 380_000
