"""LangChain's ChatOpenAI, over chat completions and over responses."""

import functools
import operator
from typing import Literal

import pydantic
import pytest
from langchain_core.messages import HumanMessage
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI

from tests.clients.scripts import AFTER_RESULTS, TWO_CALLS


@tool
def add(a: int, b: int) -> int:
    """Adds two numbers."""
    return a + b


class Answer(pydantic.BaseModel):
    colour: Literal["red", "green"]


@pytest.fixture(params=[False, True], ids=["chat", "responses"])
def model_at(request):
    return lambda server, **options: ChatOpenAI(
        model="m",
        base_url=f"{server.url}/v1",
        api_key="none",
        max_retries=0,
        use_responses_api=request.param,
        **options,
    )


def test_a_tool_loop_runs_to_an_answer(saying, model_at, stream):
    model = model_at(saying(*TWO_CALLS)).bind_tools([add])
    history = [HumanMessage("Add them")]
    for _ in range(2):
        reply = functools.reduce(operator.add, model.stream(history)) if stream else model.invoke(history)
        history += [reply, *(add.invoke(call) for call in reply.tool_calls)]
    assert [message.text for message in history[1:]] == ["Adding.", "3", "7", AFTER_RESULTS]


@pytest.mark.parametrize("method", ["json_schema", "function_calling"])
def test_structured_output_parses_even_from_a_random_model(noise, model_at, stream, method):
    model = model_at(noise, reasoning_effort="none").with_structured_output(Answer, method=method)
    answer = list(model.stream("Pick one"))[-1] if stream else model.invoke("Pick one")
    assert isinstance(answer, Answer)
