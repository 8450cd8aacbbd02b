"""Conversations as an OpenAI client sends them."""

import json
from typing import Any

Json = dict[str, Any]


def tool(name: str) -> Json:
    properties = {
        "q": {"type": "string", "description": "What to look for, such as “Zürich” <in> a 'map'."},
        "unit": {"type": "string", "description": "The unit.", "enum": ["°C", "°F"], "default": "°C"},
        "days": {"type": "array", "description": "Days from now.", "items": {"type": "integer"}},
    }
    parameters = {"type": "object", "properties": properties, "required": ["q"]}
    return {
        "type": "function",
        "function": {"name": name, "description": "Looks up.", "parameters": parameters},
    }


def says(role: str, content: Any, **fields: Any) -> Json:
    return {"role": role, "content": content, **fields}


def tool_round(
    *arguments: Json, first_id: int = 0, result: str = '{"sky": "clear"}', **fields: Any
) -> list[Json]:
    """An assistant's calls, and their results."""
    calls = [
        {
            "id": f"id{number:07}",
            "type": "function",
            "function": {"name": "search", "arguments": json.dumps(item)},
        }
        for number, item in enumerate(arguments, first_id)
    ]
    results = [says("tool", result, tool_call_id=call["id"], name="search") for call in calls]
    return [{**says("assistant", "", tool_calls=calls), **fields}, *results]


def long_chat(turns: int) -> Json:
    """An agent at work, with 40 tools. A turn is one message."""
    messages = [says("system", "Be brief.")]
    for number in range(turns // 4):
        messages.append(says("user", f"Question {number}. " + "Some words. " * 20))
        messages += tool_round({"q": str(number)}, first_id=number)
        messages.append(says("assistant", "An answer. " * 40))
    return {"messages": [*messages, says("user", "And?")], "tools": [tool(f"tool{n}") for n in range(40)]}


SYSTEM = says("system", "Be brief.")
QUESTION = says("user", "What is the weather?")
ANSWER = says("assistant", "It is fine.")
TOOLS = [tool("search"), tool("forecast")]
QUOTED = {"q": 'say "hi"'}
NESTED = {"q": "Zürich\n", "days": [1, 2.5], "more": {"on": True, "off": None}}

CONVERSATIONS: dict[str, Json] = {
    "plain": {"messages": [QUESTION]},
    "system": {"messages": [SYSTEM, QUESTION, ANSWER, says("user", "Thanks.")]},
    "finished": {"messages": [QUESTION, ANSWER], "add_generation_prompt": False},
    "unicode": {"messages": [says("user", "\u3000 Straße İ 你好 😀 {{ 1 }} \\n\r\n"), ANSWER, QUESTION]},
    "tools": {"messages": [SYSTEM, QUESTION], "tools": TOOLS},
    "call": {"messages": [QUESTION, *tool_round(QUOTED)], "tools": TOOLS},
    "call_with_text": {"messages": [QUESTION, *tool_round(NESTED, content="Wait.")], "tools": TOOLS},
    "parallel_calls": {
        "messages": [SYSTEM, QUESTION, *tool_round(QUOTED, NESTED), ANSWER, QUESTION],
        "tools": TOOLS,
    },
    "reasoning": {
        "messages": [QUESTION, {**ANSWER, "reasoning_content": "Old."}, QUESTION]
        + tool_round(QUOTED, reasoning_content="New."),
        "tools": TOOLS,
        "variables": {"enable_thinking": True},
    },
    "inline_thinking": {
        "messages": [QUESTION, says("assistant", "<think>\nHmm.\n</think>\n\nFine."), QUESTION],
        "variables": {"enable_thinking": False, "reasoning_effort": "low"},
    },
}
