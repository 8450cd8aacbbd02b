"""Templates, tools and scripted replies for the tests of tool calls and thinking."""

import json
from typing import Any

import openai

from tests.support.server import Server

Json = dict[str, Any]

# Like many recent ones, it refuses a late system message and keeps only the thoughts since the last question.
_TEMPLATE = r"""
{%- set last = namespace(question=0) %}
{%- for message in messages %}
    {%- if message.role == 'user' %}{% set last.question = loop.index0 %}{% endif %}
{%- endfor %}
{%- if tools %}{{ '<|im_start|>tools\n' + tools | tojson + '<|im_end|>\n' }}{% endif %}
{%- for message in messages %}
    {%- if message.role == 'system' and not loop.first %}{{ raise_exception('Too late') }}{% endif %}
    {{- '<|im_start|>' + message.role + '\n' }}
    {%- if message.reasoning_content and loop.index0 > last.question %}
        {{- '<think>' + message.reasoning_content + '</think>' }}
    {%- endif %}
    {{- message.content or '' }}
    {%- for call in (message.tool_calls or []) | map(attribute='function') %}CALL{% endfor %}
    {{- '<|im_end|>\n' }}
{%- endfor %}
{%- if add_generation_prompt %}
    {{- '<|im_start|>assistant\n' + ('<think></think>' if enable_thinking is false else '') }}
{%- endif %}
""".strip()

JSON_TEMPLATE = _TEMPLATE.replace(
    "CALL",
    r"""{{ '<tool_call>\n{"name": "' + call.name + '", "arguments": ' + call.arguments | tojson }}
        {{- '}\n</tool_call>' }}""",
)
XML_TEMPLATE = _TEMPLATE.replace(
    "CALL",
    r"""{{ '<tool_call>\n<function=' + call.name + '>\n' }}
        {%- for key, value in call.arguments | items %}
            {{- '<parameter=' + key + '>\n' ~ value ~ '\n</parameter>\n' }}
        {%- endfor %}
        {{- '</function>\n</tool_call>' }}""",
)
KEYED_TEMPLATE = _TEMPLATE.replace(
    "CALL",
    r"""{{ '<tool_call>' + call.name + '(' }}
        {%- for key, value in call.arguments | items %}
            {{- key + '=' + value | tojson + ('' if loop.last else ', ') }}
        {%- endfor %}
        {{- ')</tool_call>' }}""",
)

HI = [{"role": "user", "content": "Hi"}]
STRING = {"type": "string"}


def tool_taking(name: str, parameters: Json) -> Json:
    return {"type": "function", "function": {"name": name, "parameters": parameters}}


def tool(name: str, **properties: Json) -> Json:
    return tool_taking(name, {"type": "object", "properties": properties, "required": list(properties)})


def json_call(name: str, **arguments: Any) -> str:
    return f'<tool_call>\n{{"name": "{name}", "arguments": {json.dumps(arguments)}}}\n</tool_call>'


def xml_call(name: str, **arguments: str) -> str:
    values = "".join(f"<parameter={key}>\n{value}\n</parameter>\n" for key, value in arguments.items())
    return f"<tool_call>\n<function={name}>\n{values}</function>\n</tool_call>"


def ask(server: Server, stream: bool = False, messages: list[Json] = HI, **fields: Any) -> Json:
    """The message that OpenAI's client gets or rebuilds, with its `finish_reason` and its `calls`, parsed."""
    with openai.OpenAI(base_url=f"{server.url}/v1", api_key="none", max_retries=0) as client:
        request: Json = {"model": "any", "messages": messages, "extra_body": {"max_tokens": 400} | fields}
        choice: Any
        if stream:
            with client.chat.completions.stream(**request) as events:
                choice = events.until_done().current_completion_snapshot.choices[0]
        else:
            choice = client.chat.completions.create(**request).choices[0]
    calls = [
        (call.function.name, json.loads(call.function.arguments)) for call in choice.message.tool_calls or []
    ]
    return dict(choice.message.model_dump(), finish_reason=choice.finish_reason, calls=calls)
