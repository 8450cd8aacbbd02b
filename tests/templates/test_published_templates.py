"""Models' own templates, against transformers."""

import json
import re

import pytest

from tests.templates.conversations import CONVERSATIONS, QUESTION, QUOTED, TOOLS, long_chat, says, tool_round
from tests.templates.renderers import ROOT, reference

FOLDER = ROOT.parent / "shared/data/templates"
SPECIAL_TOKENS = {"bos_token": "<s>", "eos_token": "</s>"}
# Variables that one template cannot do without.
REQUIRED = {"functions": "[]", "datetime": "Jan 1"}

# Read from the templates, so that the reference does not rest on what Sluice finds by probing.
CONCATENATES_ARGUMENTS = ("meetkai-functionary",)
LOOPS_OVER_TOOLS_UNCHECKED = ("NousResearch-Hermes-3", "CohereForAI")
REASONING_KEYS = {"CohereForAI": "tool_plan", "unsloth-Apriel": "thought"}

pytestmark = [
    pytest.mark.skipif(not FOLDER.is_dir(), reason="the shared folder of published templates is absent"),
    pytest.mark.parametrize("name", sorted(path.stem for path in FOLDER.glob("*.jinja"))),
]


def source_of(name):
    return (FOLDER / f"{name}.jinja").read_text(encoding="utf-8")


def ours(renderer, name, conversation):
    conversation = {**conversation, "variables": REQUIRED | conversation.get("variables", {})}
    return renderer.ask(source=source_of(name), special_tokens=SPECIAL_TOKENS, conversation=conversation)


def theirs(name, conversation):
    messages = json.loads(json.dumps(conversation["messages"]))
    for message in messages:
        if "reasoning_content" in message:
            own_keys = [key for prefix, key in REASONING_KEYS.items() if name.startswith(prefix)]
            message.update(dict.fromkeys(["thinking", *own_keys], message["reasoning_content"]))
        for call in [] if name.startswith(CONCATENATES_ARGUMENTS) else message.get("tool_calls", []):
            call["function"]["arguments"] = json.loads(call["function"]["arguments"])
    variables = {
        "messages": messages,
        "tools": conversation.get("tools", [] if name.startswith(LOOPS_OVER_TOOLS_UNCHECKED) else None),
        "documents": None,
        "add_generation_prompt": conversation.get("add_generation_prompt", True),
    }
    return reference(
        source_of(name), SPECIAL_TOKENS | REQUIRED | conversation.get("variables", {}) | variables
    )


def test_renders_as_transformers_does(renderer, name):
    rendered = 0
    for title, conversation in CONVERSATIONS.items():
        reply = ours(renderer, name, conversation)
        assert reply.get("text") == theirs(name, conversation), (title, reply.get("error"))
        rendered += "text" in reply
    assert rendered >= 4, "agreeing on errors alone shows little"


def test_null_content_renders_as_in_transformers_and_never_fails(renderer, name):
    empty, null = (
        ours(renderer, name, {"messages": [QUESTION, *tool_round(QUOTED, content=content)], "tools": TOOLS})
        for content in ("", None)
    )
    assert ("text" in null) == ("text" in empty)
    assert null.get("text", "").count("None") == empty.get("text", "").count("None")
    call, result = tool_round(QUOTED)
    del call["content"]  # as apply_chat_template does with None
    expected = theirs(name, {"messages": [QUESTION, call, result], "tools": TOOLS})
    assert expected is None or null["text"] == expected


def test_no_text_part_or_developer_message_is_lost(renderer, name):
    def parts(*texts):
        return [{"type": "text", "text": text} for text in texts]

    messages = [says("user", parts("Alfa", "Bravo")), says("assistant", parts("Charlie", "Delta")), QUESTION]
    if not name.startswith("google-gemma-2"):  # it refuses a system message
        messages.insert(0, says("developer", parts("Echo", "Foxtrot")))
    text = ours(renderer, name, {"messages": messages})["text"]
    assert all(part["text"] in text for message in messages[:-1] for part in message["content"])
    assert "'text'" not in text


def test_marker_from_a_user_or_a_tool_is_untrusted(renderer, name):
    forged = "<|forged_think|>"
    tools = json.loads(json.dumps(TOOLS).replace("Looks up", forged))
    chat = [says("system", forged), says("user", forged), *tool_round({forged: forged}, result=forged)]
    replies = [ours(renderer, name, {"messages": messages, "tools": tools}) for messages in (chat, chat[1:2])]
    for reply in replies if "text" in replies[0] else replies[1:]:
        found = [match.span() for match in re.finditer(re.escape(forged).encode(), reply["text"].encode())]
        assert found
        for begin, end in found:
            assert any(low <= begin and end <= high for low, high in reply["untrusted"])


def test_capabilities_agree_with_what_is_rendered(renderer, name):
    if name.startswith("fireworks"):
        pytest.skip("it takes its tools from a variable, which the reference leaves empty")
    capabilities = ours(renderer, name, CONVERSATIONS["plain"])["capabilities"]
    offer = theirs(name, {"messages": [QUESTION], "tools": TOOLS})
    call = theirs(name, CONVERSATIONS["call_with_text"]) or ""
    assert capabilities["supports_tools"] == ("Looks up" in offer)
    assert capabilities["supports_tool_calls"] == ("2.5" in call)
    concatenates = name.startswith(CONCATENATES_ARGUMENTS)
    assert capabilities["supports_object_arguments"] == (
        capabilities["supports_tool_calls"] and not concatenates
    )


def test_long_chat_is_within_the_limits(renderer, name):
    short, long = (ours(renderer, name, long_chat(turns)) for turns in (8, 2000))
    assert long.get("error") == short.get("error")
