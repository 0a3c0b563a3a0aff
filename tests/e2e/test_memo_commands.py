import json

from tests.support.memos import PROMPT, QUERY, SQL, WORK


def test_the_admin_reviews_lists_edits_tags_and_deletes_a_memo(start_server, tmp_path):
    server = start_server(moderation="review")

    def memos(*arguments):
        done = server.cli("memos", *arguments)
        assert done.returncode == 0, done.stderr
        return done.stdout

    answer = server.call("POST", "/api/answers", {"question": PROMPT, "answer": WORK, "shared": True})
    memo_id = server.call("POST", "/api/feedback", {"answer_id": answer["answer_id"], "vote": "up", "user": "ann"})[
        "memo_id"
    ]
    assert PROMPT in server.cli("review").stdout
    server.cli("review", "approve", server.call("GET", "/api/review")["items"][0]["id"])
    server.wait_for_index()
    assert memos().splitlines()[1].split()[:2] == [memo_id[:12], "completed"]
    assert memo_id[:12] in memos("recall", QUERY)
    assert memos("show", memo_id[:8]).count(SQL) == 1

    (tmp_path / "memo.md").write_text("```sql\nSELECT 'café'\n```", encoding="utf-8-sig")
    assert (
        json.loads(memos("edit", memo_id, "--content-file", tmp_path / "memo.md", "--json"))["sql"] == "SELECT 'café'"
    )
    assert memos("tag", memo_id, "finance", "old") == "Tags: finance, old.\n"
    assert memos("tag", memo_id, "old", "--remove") == "Tags: finance.\n"
    assert memos("phrase", memo_id, "top line split") == "Phrases: top line split.\n"
    assert "Only a failed memo" in server.cli("memos", "retry", memo_id).stderr
    assert memos("delete", memo_id) == "Deleted.\n"
    assert memos("list", "--tag", "finance") == "None.\n"
