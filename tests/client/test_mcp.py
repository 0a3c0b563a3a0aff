"""`errata mcp` as a process, with the SDK's own client."""

import asyncio
import json
import sys
from pathlib import Path

import mcp
import pytest

from errata.client import Client
from errata_cli.mcp_server import build_server
from tests.support.app import ADMIN_TOKEN
from tests.support.server import run_errata

COMMAND = str(Path(sys.executable).with_name("errata"))
QUESTION = "How do I pair my headphones?"


def started(**configuration):
    return mcp.stdio_client(mcp.StdioServerParameters(**configuration | {"command": COMMAND}))


def converse(server, conversation):
    async def run():
        async with mcp.Client(server) as agent:
            return await conversation(agent)

    return asyncio.run(run())


def test_an_agent_set_up_as_the_manual_says_uses_every_tool(server, admin, make_memo, key, examples):
    admin.correct(QUESTION, "Hold both buttons.")
    make_memo("Count the orders", "```sql\nSELECT count(*) FROM orders\n```")
    (text,) = examples("json")
    configured = json.loads(text.replace("http://127.0.0.1:8787", server.url).replace("YOUR_KEY", key))

    async def conversation(agent):
        async def call(tool, **arguments):
            return (await agent.call_tool(tool, arguments)).structured_content

        reading = {tool.name: tool.annotations.read_only_hint for tool in (await agent.list_tools()).tools}
        assert reading == {"lookup": True, "recall_memos": True, "vote": False, "propose_correction": False}
        found = await call("lookup", question="How can I pair my headphones?")
        assert (found["answer"], found["verified"]) == ("Hold both buttons.", True)
        assert "SELECT count(*)" in (await call("recall_memos", query="count orders"))["memos"][0]["content"]
        for _ in range(2):
            assert (await call("vote", answer_id=found["answer_id"], vote="down"))["feedback_score"] == -1
        assert (await call("propose_correction", question=QUESTION, correct_answer="Shake."))["status"] == "pending"
        assert (await call("lookup", question=QUESTION))["answer"] == "Hold both buttons."

    converse(started(**configured["mcpServers"]["errata"]), conversation)
    assert [item["content"]["correct_answer"] for item in admin.items("/api/review", kind="correction")] == ["Shake."]


@pytest.mark.parametrize("has_admin_token", [False, True])
def test_without_a_key_a_proposal_still_waits_and_the_data_folders_token_is_not_used(server, has_admin_token):
    env = {"ERRATA_URL": server.url, "ERRATA_DATA_DIR": str(server.data)}
    env |= {"ERRATA_ADMIN_TOKEN": ADMIN_TOKEN} if has_admin_token else {}

    async def conversation(agent):
        proposal = await agent.call_tool("propose_correction", {"question": "Is it free?", "correct_answer": "Yes."})
        recalled = await agent.call_tool("recall_memos", {"query": "orders"})
        return proposal.structured_content["status"], recalled.is_error

    assert converse(started(args=["mcp"], env=env), conversation) == ("pending", not has_admin_token)


def test_an_agent_cannot_be_nobody():
    assert run_errata("mcp", "--user", " ", admin_token=ADMIN_TOKEN).returncode == 2


def test_the_agent_is_told_why_a_call_failed(server, client):
    def failure(client, question):
        result = converse(
            build_server(client, "agent"), lambda agent: agent.call_tool("lookup", {"question": question})
        )
        assert result.is_error
        return result.content[0].text

    assert "must not be blank" in failure(client, " ")
    assert "token" in failure(Client(server.url, "revoked"), QUESTION)
