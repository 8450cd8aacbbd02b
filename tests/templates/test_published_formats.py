"""Round trips through models' own templates: transformers writes a turn with calls, a scripted model says
that turn under Sluice's grammar, and the same calls must come back."""

import json
import os
import re

import pytest

from tests.support import tiny_tokenizer
from tests.support.chats import STRING, ask, json_call, tool
from tests.support.checkpoints import chain, write_scripted
from tests.support.server import Server
from tests.templates.conversations import QUESTION, says, tool_round
from tests.templates.test_published_templates import FOLDER, source_of, theirs

pytestmark = [
    pytest.mark.skipif(not FOLDER.is_dir(), reason="the shared folder of published templates is absent"),
    pytest.mark.parametrize("name", sorted(path.stem for path in FOLDER.glob("*.jinja"))),
]

OPTIONS = {
    "type": "object",
    "properties": {"tags": {"type": "array", "items": STRING}, "near": {"type": "boolean"}},
}
SEARCH = tool("search", q=STRING, days={"type": "integer"}, exact={"type": "boolean"}, options=OPTIONS)
SEARCH["function"]["parameters"]["required"] = ["q"]
SEARCH["function"]["description"] = "Looks up."
FIRST = {"exact": True, "q": 'say "hi" to\nZürich <b>', "days": 12}
SECOND = {"q": "007", "options": {"near": False, "tags": ["a b", "c"]}}
THOUGHT = "I wonder."
THINKING = {"enable_thinking": True}

# Read from the templates.
TURN_ENDS = (
    r"<\|(?:im_end|END_OF_TURN_TOKEN|eot_id|end_of_text|call|return)\|>|<\|end\|>\n|<\|tool_response>"
    r"|</s>|<seed:eos>|<｜end▁of▁sentence｜>|<end_of_turn>|<turn\|>"
)
ONE_CALL = ("meta-llama", "openai")
# These show no calls. Their replies follow what the template, or else Sluice, tells the model.
GENERIC = json_call("search", **FIRST) + "\n" + json_call("search", **SECOND)
UNSHOWN = {
    "LFM2.5": '<|tool_call_start|>[search(exact=True, q="say \\"hi\\" to\\nZürich <b>", days=12), '
    'search(q="007", options={"near": False, "tags": ["a b", "c"]})]<|tool_call_end|>',
    "ibm": "<|tool_call|>[" + re.sub(r"\n?</?tool_call>\n?", "", GENERIC.replace(">\n<", ">, <")) + "]",
    "google-gemma-2": GENERIC,
    "HuggingFaceTB": GENERIC,
    "microsoft": GENERIC,
}


def turn_with(name, messages):
    """What follows the generation prompt, up to the end of the turn."""
    chat = {"tools": [SEARCH], "variables": THINKING}
    prompt = theirs(name, chat | {"messages": [QUESTION]})
    whole = theirs(name, chat | {"messages": [QUESTION, *messages], "add_generation_prompt": False})
    shared = os.path.commonprefix([prompt.removesuffix("<think>\n"), whole])
    if whole.startswith(prompt):
        shared = prompt
    unclosed = "</think>" if shared != prompt else ""
    return unclosed + re.split(TURN_ENDS, whole.removeprefix(shared))[0]


def pieces_of(text):
    """Tokens for a script, which can use each only once. A marker's first use is a control token."""
    pieces, held = [], ""
    for part in re.findall(r"<\|[^<>]*>|.", text, re.DOTALL):
        if len(part) > 1 and part not in pieces and (not held or is_new(held, pieces)):
            pieces += [held, part] if held else [part]
            held = ""
        elif len(held := held + part) >= 7 and is_new(held, pieces):
            pieces.append(held)
            held = ""
    return (
        [*pieces[:-1], pieces[-1] + held]
        if held and not is_new(held, pieces)
        else [*pieces, *filter(None, [held])]
    )


def is_new(piece, pieces):
    return piece not in pieces and piece.encode() not in tiny_tokenizer.PIECES


def saying(name, text, folder):
    pieces = pieces_of(text)
    ends = {"<|return|>": tiny_tokenizer.END, "<|tool_response>": tiny_tokenizer.END}
    script = dict.fromkeys(tiny_tokenizer.PIECES, pieces[0]) | chain(*pieces) | ends
    path = write_scripted(folder / "m.gguf", script, chat_template=source_of(name), context=16384)
    return Server("-m", path, "-t", 1)


def test_calls_come_back_as_they_were_written(name, tmp_path):
    made = [FIRST] if name.startswith(ONE_CALL) else [FIRST, SECOND]
    text = next((text for start, text in UNSHOWN.items() if name.startswith(start)), None)
    text = text or turn_with(name, tool_round(*made, reasoning_content=THOUGHT)[:1])
    if name.startswith("ByteDance"):  # it prints an object as Python does, but the grammar asks for JSON
        text = text.replace(str(SECOND["options"]), json.dumps(SECOND["options"]))
    with saying(name, text, tmp_path) as server:
        offer = {"tools": [tool("search_all"), SEARCH], "chat_template_kwargs": THINKING}
        for stream, choice in [(False, "required"), (True, "auto")]:
            reply = ask(server, stream, [QUESTION], tool_choice=choice, **offer)
            assert reply["calls"] == [("search", arguments) for arguments in made], text
            assert reply.get("reasoning_content") == (THOUGHT if THOUGHT in text else None)
            assert not reply["content"]

        # Whatever the template's limits, it takes the calls back, with results and a late instruction.
        calls = says(
            "assistant", "Wait.", reasoning_content=THOUGHT, tool_calls=reply["tool_calls"] * (3 - len(made))
        )
        results = [
            says("tool", f"Result {n}.", tool_call_id=call["id"])
            for n, call in enumerate(calls["tool_calls"])
        ]
        earlier = [says("system", "Be brief."), QUESTION, calls, *results, says("assistant", "Done.")]
        history = [*earlier, says("system", "Be kind."), says("user", "And?")]
        prompt = server.call("/apply-template", messages=history, **offer)["prompt"]
        assert re.search(r"rich <b>.*Result 0\..*Result 1\..*Done\..*Be kind\..*And\?", prompt, re.DOTALL)
        assert "Be brief." in prompt and "search_all" in prompt


def test_an_answer_comes_back_without_its_frame(name, tmp_path):
    text = turn_with(name, [says("assistant", "It is fine, I think.", reasoning_content=THOUGHT)])
    with saying(name, text, tmp_path) as server:
        reply = ask(server, messages=[QUESTION], tools=[SEARCH], chat_template_kwargs=THINKING)
    assert reply["content"].strip() == "It is fine, I think."
    assert reply.get("reasoning_content") == (THOUGHT if THOUGHT in text else None)


def test_a_prefill_goes_on_from_the_chat(name, tmp_path):
    with saying(name, "Any reply.", tmp_path) as server:
        asked, thinking, answering = (
            server.call("/apply-template", messages=[QUESTION, *last], chat_template_kwargs=THINKING)[
                "prompt"
            ]
            for last in (
                [],
                *([says("assistant", text, reasoning_content=THOUGHT)] for text in ("", "It is ")),
            )
        )
    assert thinking.startswith(asked) and thinking.endswith(THOUGHT)
    assert answering.startswith(thinking) and answering.endswith("It is ")
    written = theirs(
        name,
        {"messages": [QUESTION, says("assistant", "It is X", reasoning_content=THOUGHT)]}
        | {"variables": THINKING, "add_generation_prompt": False},
    )
    if THOUGHT in written:
        assert written.endswith(answering.split(QUESTION["content"])[1], 0, written.index("It is X") + 6)


def test_punctuation_in_a_parameters_name_survives(name, tmp_path):
    odd = tool("pick", **{"f[a]": {"const": 1}, "x:y": {"const": 2}})
    with saying(name, "Any reply.", tmp_path) as server:
        choice = {"type": "function", "function": {"name": "pick"}}
        reply = ask(server, messages=[QUESTION], tools=[odd], tool_choice=choice, reasoning_effort="none")
    assert reply["calls"] == [("pick", {"f[a]": 1, "x:y": 2})]
