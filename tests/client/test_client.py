import pickle
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from errata.client import ApiError, Client, Corrected, Correction, Match, Memo, Related, Reply, Voted
from errata.errors import StartupError
from tests.support.app import ADMIN_TOKEN
from tests.support.server import environment, run_errata
from tests.support.upstream import failure, streamed

QUESTION = "How do I pair my headphones?"


def test_an_answer_is_asked_for_voted_down_corrected_and_then_served(client, admin, model):
    model.script("Shake them.")
    wrong = client.ask([{"role": "user", "content": QUESTION}], user="pat")
    assert (wrong.answer, wrong.source, wrong.verified) == ("Shake them.", "model", False)
    assert client.vote(wrong.answer_id, "down", reason="wrong_answer", user="pat").feedback_score == -1

    proposal = client.correct(None, "Hold both buttons.", answer_id=wrong.answer_id, tags=("audio",), user="pat")
    assert proposal.status == "pending"
    assert [(each.wrong_answer, each.tags) for each in admin.corrections(status="pending")] == [
        ("Shake them.", ["audio"])
    ]
    admin.post(f"/api/corrections/{proposal.id}/approve")
    reply = client.lookup(QUESTION.upper())
    assert (reply.answer, reply.verified, reply.match.kind) == ("Hold both buttons.", True, "exact")


def test_a_recorded_answer_is_private_unless_it_is_shared(wait_for_index, client):
    client.record("What is my balance?", "12 euros.", user="pat")
    client.record(QUESTION, "Hold both buttons.", sources=["pairing.md"], shared=True)
    wait_for_index()
    assert client.lookup("What is my balance?", user="sam").answer is None
    assert client.lookup(QUESTION, user="sam").sources == ["pairing.md"]


def test_memos_are_recalled(client, make_memo):
    make_memo(QUESTION, "Hold both buttons.")
    assert "Hold both buttons." in client.recall("pairing headphones", user="sam")[0].content


def test_a_stream_gives_text_while_the_model_is_still_writing(client, model):
    gate = threading.Event()
    model.script(streamed("Halte ", gate, "beide\u2028Knöpfe\r\n\ndata: gedrückt."))
    with client.stream(QUESTION) as stream:
        first = next(iter(stream))
        assert (first.strip(), bool(stream.answer_id), stream.reply) == ("Halte", True, None)
        gate.set()
        text = first + "".join(stream)
    assert text == stream.reply.answer == "Halte beide\u2028Knöpfe\r\n\ndata: gedrückt."
    assert client.vote(stream.answer_id, "down").feedback_score == -1


@pytest.mark.parametrize("reply", [failure(400), streamed("Hold ", "both ", hang_up=True)])
def test_a_stream_that_fails_raises_and_has_no_reply(client, model, reply):
    model.script(reply)
    stream = client.stream(QUESTION)
    with pytest.raises(ApiError, match=r"model|upstream"):
        list(stream)
    assert stream.reply is None


def test_context_dates_and_modes_reach_the_server(client, admin):
    until = datetime(2099, 1, 1, tzinfo=UTC)
    id = admin.correct(QUESTION, "Use the app.", context={"plan": "pro"}, valid_until=until).id
    assert [(each.context, each.valid_until) for each in admin.corrections()] == [({"plan": "pro"}, until)]
    assert [client.lookup(QUESTION, context={"plan": plan}).verified for plan in ("pro", "free")] == [True, False]
    assert client.ask(QUESTION, context={"plan": "pro"}, corrections="guide", cache_ttl=60).guided_by == [id]


def test_lists_are_paged_through(admin):
    rows = [{"original_question": f"Plan {number}?", "correct_answer": "Blue."} for number in range(205)]
    admin.post("/api/import", {"rows": rows})
    assert len({correction.id for correction in admin.corrections()}) == 205
    assert [len(list(admin.items("/api/corrections", most))) for most in (0, 3, 201, 999)] == [0, 3, 201, 205]


def test_threads_may_share_a_client(admin):
    def round_trip(number):
        admin.correct(f"Where is room {number}?", f"Floor {number}.")
        return admin.lookup(f"Where is room {number}?").answer

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(round_trip, range(16))) == [f"Floor {number}." for number in range(16)]


@pytest.mark.parametrize(
    ("call", "status", "said"),
    [
        (lambda client: client.lookup(" "), 422, "question"),
        (lambda client: client.correct("Why?", "Yes.", variants=["caf\udce9"]), 422, "question_variants"),
        (lambda client: client.correct("Why?", "Yes.", tags="audio"), 422, "tags"),
        (lambda client: client.vote("0" * 32, "up"), 404, "answer"),
        (lambda client: list(client.corrections()), 403, "key"),
        (lambda client: Client(client.url, "wröng").lookup("Why?"), 401, "token"),
        (lambda client: Client(f"{client.url}/v1").lookup("Why?"), 404, "route"),
    ],
)
def test_a_refusal_says_why(client, call, status, said):
    with pytest.raises(ApiError) as raised:
        call(client)
    error = pickle.loads(pickle.dumps(raised.value))
    assert (error.status, said in str(error)) == (status, True), error


def test_a_bad_address_or_token_is_named_at_once():
    with pytest.raises(StartupError, match="http://"):
        Client("localhost:8787")
    with pytest.raises(StartupError, match="line break"):
        Client(token="first\nsecond")


def test_the_key_outranks_the_admin_token_and_the_data_folder_is_only_for_the_command(server, key, monkeypatch):
    monkeypatch.setenv("ERRATA_URL", server.url)
    monkeypatch.setenv("ERRATA_DATA_DIR", str(server.data))
    monkeypatch.setenv("ERRATA_BACKEND", "aws")  # incomplete, and no business of a client's
    assert run_errata("keys").returncode == 0
    with pytest.raises(ApiError, match="needs"):
        Client().get("/api/keys")
    monkeypatch.setenv("ERRATA_ADMIN_TOKEN", ADMIN_TOKEN)
    assert Client().get("/api/keys")["items"]
    monkeypatch.setenv("ERRATA_API_KEY", f"{key}\r\n")
    assert Client().correct(QUESTION, "Shake them.").status == "pending"


def test_the_servers_specification_has_every_field_of_the_typed_replies(admin):
    described = [
        set(schema.get("properties", ())) for schema in admin.get("/openapi.json")["components"]["schemas"].values()
    ]
    for shape in (Reply, Match, Related, Memo, Voted, Corrected, Correction):
        assert any(shape.model_fields.keys() <= fields for fields in described), shape


def test_importing_it_loads_no_model_and_no_server():
    code = "import sys; from errata.client import Client; Client(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    heavy = ("numpy", "onnxruntime", "tokenizers", "boto", "aws_lambda", "errata.adapters", "errata_", "click", "mcp")
    assert "errata.client" in loaded
    assert [name for name in loaded if name.startswith(heavy)] == []


def test_the_manuals_examples_run(server, admin, key, examples, tmp_path):
    admin.correct("Is there wifi?", "Yes, on every floor.")
    pipeline = "def my_pipeline(question, facts=()):\n    return 'No.'\n"
    (tmp_path / "app.py").write_text("\n".join([pipeline, *examples("python")]))
    env = environment(url=server.url, api_key=key)
    result = subprocess.run([sys.executable, "app.py"], cwd=tmp_path, env=env, capture_output=True, text=True)
    assert result.stderr == ""
    assert result.stdout == "Yes, on every floor.\nNo. False\npending\nYes, on every floor. [correction]\n"
