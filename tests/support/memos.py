"""A piece of work worth remembering, and the calls that make a memo of it."""

PROMPT = "What was the total revenue by region in 2023?"
QUERY = "revenue per region for a year"
REASONING = "Sum the order amounts of that year, grouped by region."
SQL = "SELECT region, SUM(gross_amount) AS revenue FROM orders WHERE year = 2023 GROUP BY region"
WORK = f"<reasoning>{REASONING}</reasoning>\n<sql>{SQL}</sql>\n<dataframe>north, 1200</dataframe>\nThe north leads."


def memo_from(app, prompt=PROMPT, answer=WORK, voter=None):
    """The up-voted answer, and the id of its memo, which is still pending."""
    recorded = app.admin.record(prompt, answer, shared=True)
    return recorded, (voter or app.admin).vote(recorded, "up")["memo_id"]


def remember(app, prompt=PROMPT, answer=WORK):
    _, memo_id = memo_from(app, prompt, answer)
    app.drain()
    return memo_id


def recall(app, query=QUERY, **fields):
    return [memo["id"] for memo in app.admin.post("/api/memos/recall", {"query": query, **fields})["items"]]
