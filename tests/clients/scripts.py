"""A template with tools and thinking, and replies for scripted models that use it."""

import json
from typing import Any

# A scripted model goes on from the prompt's last token. That is "</think>" when thinking is off, a space
# after a tool's result, and otherwise a line break.
TEMPLATE = r"""
{%- if tools %}
    {{- '<|im_start|>tools\n' }}
    {%- for tool in tools %}{{ tool | tojson + '\n' }}{% endfor %}
    {{- '<|im_end|>\n' }}
{%- endif %}
{%- for message in messages %}
    {{- '<|im_start|>' + message.role + '\n' }}
    {%- if message.reasoning_content %}{{ '<think>' + message.reasoning_content + '</think>' }}{% endif %}
    {{- message.content or '' }}
    {%- for call in message.tool_calls or [] %}
        {{- '<tool_call>\n{"name": "' + call.function.name + '", "arguments": ' }}
        {{- call.function.arguments | tojson + '}\n</tool_call>' }}
    {%- endfor %}
    {{- '<|im_end|>\n' }}
{%- endfor %}
{%- if add_generation_prompt %}
    {{- '<|im_start|>assistant\n' }}
    {%- if messages[-1].role == 'tool' %}
        {{- ' ' }}
    {%- elif enable_thinking is false %}
        {{- '<think></think>' }}
    {%- endif %}
{%- endif %}
""".strip()

AFTER_RESULTS = "The sum is 3."
THOUGHT = ("<think>", "Let me", " see.", "</think>")


def call(name: str, **arguments: Any) -> tuple[str, str]:
    """The two pieces that write a call, split within its arguments."""
    text = json.dumps(arguments)
    half = len(text) // 2
    return f'<tool_call>\n{{"name": "{name}", "arguments": {text[:half]}', f"{text[half:]}}}\n</tool_call>"


GREETING = (*THOUGHT, "Hello", " world.")
TWO_CALLS = (*THOUGHT, "Adding.", *call("add", a=1, b=2), *call("add", a=3, b=4))

NUMBERS = {
    "type": "object",
    "properties": {"a": {"type": "integer"}, "b": {"type": "integer"}},
    "required": ["a", "b"],
}
COLOUR = {
    "type": "object",
    "properties": {"colour": {"enum": ["red", "green"]}},
    "required": ["colour"],
    "additionalProperties": False,
}
HI = [{"role": "user", "content": "Hi"}]
