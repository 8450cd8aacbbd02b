"""What models write and their templates do not show. The forms are those of each maker's documents."""

import pytest

from tests.support.chats import STRING, ask, tool_taking

# Each has what Sluice knows its family by.
CHAT = "{% for message in messages %}{{ message.content }}\n{% endfor %}\n{{ tools | tojson }}{{ '\\n' }}"
GPT_OSS = CHAT + "{# <|channel|>final #}"
GRANITE = CHAT + "{# <|tool_call|> followed by a JSON list #}"
LIQUID = CHAT + "{# List of tools: #}"
LLAMA = r"""{# Environment: ipython #}{{ tools | tojson }}
{%- for message in messages %}
    {{- '<|im_start|>' + message.role + '\n' + (message.content or '') }}
    {%- for call in (message.tool_calls or [])[:1] | map(attribute='function') %}
        {{- '{"name": "' + call.name + '", "parameters": ' + call.arguments | tojson + '}' }}
    {%- endfor %}
    {{- '<|im_end|>' }}
{%- endfor %}
{%- if add_generation_prompt %}{{ '<|im_start|>assistant\n' }}{% endif %}"""

FIND = tool_taking("find", {"properties": {"q": STRING, "with": {"type": "object"}}, "required": ["q"]})
OSLO = '{"q": "Oslo"}'


@pytest.mark.parametrize(
    ("template", "text"),
    [
        (GPT_OSS, f"<|channel|>commentary to=functions.find <|constrain|>json<|message|>{OSLO}"),
        (GPT_OSS, f"<|channel|>commentary to=functions.find<|constrain|>json<|message|>{OSLO}"),
        (GPT_OSS, f" to=functions.find<|channel|>commentary json<|message|>{OSLO}"),
        (GPT_OSS, f" to=functions.find<|channel|>analysis <|constrain|>json<|message|>{OSLO}"),
        (GRANITE, f'<|tool_call|>[{{"name": "find", "arguments": {OSLO}}}]'),
        (GRANITE, f'<tool_call>[{{"name": "find", "arguments": {OSLO}}}]'),
        (LIQUID, '<|tool_call_start|>[find(q="Oslo")]<|tool_call_end|>'),
        (LIQUID, "<|tool_call_start|>[find(q='Oslo')]<|tool_call_end|>"),
        (LLAMA, f'<|python_tag|>{{"name": "find", "parameters": {OSLO}}}'),
        (LLAMA, f'{{"type": "function", "name": "find", "parameters": {OSLO}}}'),
        (
            LLAMA,
            '<|python_tag|>{\n    "type": "function",\n    "name": "find",\n'
            '    "parameters": {\n        "q": "Oslo"\n    }\n}',
        ),
    ],
    ids=range(11),
)
def test_a_call_is_read_in_each_of_its_forms(saying, template, text):
    reply = ask(saying(text, template=template), tools=[FIND])
    assert (reply["calls"], reply["content"]) == ([("find", {"q": "Oslo"})], None)


def test_a_python_call_may_mix_its_quotes_and_literals(saying):
    call = r"""find(q='it\'s "so"', with={"a": true, 'b': [None, 'c']})"""
    reply = ask(saying(f"<|tool_call_start|>[{call}]<|tool_call_end|>", template=LIQUID), tools=[FIND])
    assert reply["calls"] == [("find", {"q": 'it\'s "so"', "with": {"a": True, "b": [None, "c"]}})]


def test_a_final_channel_may_say_that_it_holds_json(saying):
    server = saying(f"<|channel|>final <|constrain|>json<|message|>{OSLO}", template=GPT_OSS)
    assert ask(server)["content"] == ask(server, json_schema={"type": "object"})["content"] == OSLO
