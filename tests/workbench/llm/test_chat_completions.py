import socket

from workbench.llm.scripted import Call, Raw, call, chunks

KEY = "sk-made-up-for-this-test"
DEEPSEEK = {"WORKBENCH_MODEL": None, "DEEPSEEK_API_KEY": KEY}


def test_deepseek_gets_its_key_and_every_assistant_message_carries_reasoning(workbench, model):
    search = {"index": 0, "id": "1", "function": {"name": "tool_search", "arguments": '{"query": "x"}'}}
    thinking = Raw(chunks([{"reasoning_content": "let me look"}, {"tool_calls": [search]}], "tool_calls"))
    ran = workbench.run(thinking, call("tool_search", query="y"), env=DEEPSEEK)
    assistant = [message for message in ran.requests[-1]["messages"] if message["role"] == "assistant"]
    assert [(message["content"], message["reasoning_content"]) for message in assistant] == [
        ("", "let me look"),
        ("", ""),
    ]
    assert (ran.requests[0]["model"], model.received[0].headers["authorization"]) == (
        "deepseek-flash",
        f"Bearer {KEY}",
    )


def test_another_providers_key_is_not_sent_to_a_compatible_server(workbench, model):
    workbench.run(env={"DEEPSEEK_API_KEY": KEY, "OPENAI_API_KEY": KEY})
    assert "authorization" not in model.received[0].headers


def test_an_overloaded_server_is_tried_again(workbench):
    ran = workbench.run(Raw(b"busy", 503, {"retry-after-ms": "1"}))
    assert ran.requests[0] == ran.requests[1]
    assert "answered 503: busy. Trying again" in ran.stderr


def test_a_malformed_call_leaves_a_valid_history(workbench):
    ran = workbench.run([Call("write", '{"path": "a", "cont'), Call("no such!", "{}")])
    sent = [item["function"] for item in ran.requests[1]["messages"][2]["tool_calls"]]
    assert sent == [{"name": "write", "arguments": "{}"}, {"name": "invalid_name", "arguments": "{}"}]
    assert "not a JSON object" in ran.results[0]


def test_a_local_server_is_reached_past_a_proxy_setting(workbench):
    with socket.create_server(("127.0.0.1", 0)) as unused:
        proxy = f"http://127.0.0.1:{unused.getsockname()[1]}"
        assert len(workbench.run(env={"HTTP_PROXY": proxy, "ALL_PROXY": proxy}).requests) == 1
