"""/openai/v1, through OpenAI's own SDK, which checks every answer against its types."""

import base64
import json

import openai
import pydantic
import pytest

from support import GREETING, mark, unique
from support.credentials import as_key, openai_client
from support.stack import last_request, model_requests
from support.tools import call
from support.uhp import ok, refusal

WEATHER = {"name": "get_weather", "parameters": {"type": "object", "properties": {"city": {"type": "string"}}}}
ASK = {"type": "function", "name": "ask_user", "parameters": {"type": "object"}}


def user(content):
    return {"role": "user", "content": content}


def shell(command):
    return user(f"MOCK:sh<<{command}>>")


def steps(response):
    return [item for item in response.output if item.type == "mcp_call"]


class Chat:
    """A client that sends all of its history each time."""

    def __init__(self, door, messages=(), **fields):
        self.door, self.messages, self.fields = door, list(messages), {"model": "builtin", **fields}

    def send(self, message):
        completion = self.door.chat.completions.create(messages=[*self.messages, message], **self.fields)
        self.messages += [message, completion.choices[0].message.to_dict()]
        self.session = completion.uhpop_session_id
        return completion

    def run(self, command):
        return self.send(shell(command)).uhpop_steps[0]["output"].removesuffix("[Exit code: 0]").split()


def test_the_agents_steps_are_calls_that_the_server_ran(door, base):
    with door.responses.stream(model=base, input="MOCK:write") as stream:
        events = list(stream)
        response = stream.get_final_response()
    (step,) = steps(response)
    assert (response.status, response.model, response.output_text) == ("completed", base, GREETING)
    assert "wrote" in step.output
    assert "out.txt" in json.dumps(json.loads(step.arguments))
    assert not [item for item in response.output if item.type.startswith("function_call")]
    assert [event.sequence_number for event in events] == list(range(len(events)))
    assert steps(door.responses.retrieve(response.id)) == [step]
    with door.responses.retrieve(response.id, stream=True, starting_after=4) as resumed:
        assert [event.type for event in resumed] == [event.type for event in events[5:]]


def test_a_model_is_a_harness_or_one_with_a_model(door):
    listed = {model.id for model in door.models.list()}
    assert {"builtin", "codex", "builtin/gpt-5.4"} <= listed
    assert "codex/claude-sonnet-4-6" not in listed
    assert door.models.retrieve("builtin/gpt-5.4").id == "builtin/gpt-5.4"
    assert door.responses.create(model="builtin/gpt-5.4", input="MOCK:model").output_text == "gpt-5.4"
    with pytest.raises(openai.NotFoundError, match="Name a harness"):
        door.responses.create(model="gpt-4o", input="hi")


def test_a_call_waits_while_its_session_has_no_pod(door, kube):
    tools, word = [{"type": "function", **WEATHER}], mark()
    first = door.responses.create(model="builtin", input=call("get_weather", city="Oslo"), tools=tools)
    asked = first.output[-1]
    assert (first.status, first.output_text, asked.name) == ("completed", "", "get_weather")
    assert json.loads(asked.arguments) == {"city": "Oslo"}
    kube.delete_pod(first.to_dict())

    output = {"type": "function_call_output", "call_id": asked.call_id, "output": word}
    with pytest.raises(openai.BadRequestError, match="did not call"):
        door.responses.create(previous_response_id=first.id, input=[{**output, "call_id": "call_1"}])
    second = door.responses.create(previous_response_id=first.id, input=[output], tools=tools)
    assert (second.output_text, second.metadata["session_id"]) == (GREETING, first.metadata["session_id"])
    assert "get_weather" in last_request(word)["tools"]


@pytest.mark.parametrize("store", [None, False])
def test_a_chat_client_calls_a_function(door, store):
    chat, word = Chat(door, tools=[{"type": "function", "function": WEATHER}], store=store), mark()
    first = chat.send(user(call("get_weather", city="Oslo")))
    (choice,) = first.choices
    assert (choice.finish_reason, choice.message.content) == ("tool_calls", None)
    output = {"role": "tool", "tool_call_id": choice.message.tool_calls[0].id, "content": f"{word} MOCK:recall"}
    assert word in chat.send(output).choices[0].message.content
    assert (chat.session == first.uhpop_session_id) == (store is None)


def test_a_call_and_its_output_can_go_to_another_harness_or_be_sent_twice(door):
    chat, word = Chat(door, tools=[{"type": "function", "function": WEATHER}], tool_choice="required"), mark()
    asked = chat.send(user(call("get_weather", city=word))).choices[0].message.tool_calls[0]
    output = {"role": "tool", "tool_call_id": asked.id, "content": "MOCK:recall"}
    chats = [Chat(door, chat.messages, model=model) for model in ("codex", "builtin", "builtin")]
    for each in chats:
        assert word in each.send(output).choices[0].message.content
    assert [each.session == chat.session for each in chats] == [False, True, False]
    assert ["End by calling" in json.dumps(each) for each in model_requests(word)].count(True) == 1


def test_a_chat_goes_on_after_a_reply_without_text(door):
    chat = Chat(door, extra_body={"uhpop_budget": {"tokens": 1}})
    (choice,) = chat.send(shell(f"touch one; : {mark()}")).choices
    assert (choice.finish_reason, choice.message.content) == ("length", "")
    assert Chat(door, chat.messages).run("ls") == ["one"]


def test_a_chat_stream_adds_up_to_its_completion(door):
    options = {"model": "builtin", "messages": [user("MOCK:write")], "stream_options": {"include_usage": True}}
    with door.chat.completions.stream(**options) as stream:
        completion = stream.get_final_completion()
    (choice,) = completion.choices
    assert (choice.message.content, choice.finish_reason, choice.message.tool_calls) == (GREETING, "stop", None)
    assert completion.usage.total_tokens == 220


def test_a_long_answer_arrives_whole(door):
    text = door.responses.create(model="builtin", input="MOCK:big<<300000>>").output_text
    request = {"model": "builtin", "messages": [user("MOCK:big<<300000>>")]}
    chunks = door.chat.completions.create(**request, stream=True)
    assert len(text) == 300_000
    assert "".join(chunk.choices[0].delta.content or "" for chunk in chunks) == text


def test_a_resent_history_goes_on_in_its_session_and_an_edited_one_branches(door):
    chat = Chat(door)
    chat.run(f"touch one; : {mark()}")
    session = chat.session
    chat.run("touch two")
    assert (chat.run("ls"), chat.session) == (["one", "two"], session)

    edited = Chat(door, chat.messages[:2])
    assert edited.run("touch other; ls") == ["one", "other"]
    reworded = Chat(door, [*chat.messages[:3], {"role": "assistant", "content": "I did nothing."}])
    assert reworded.run("ls") == ["one"]
    assert len({session, edited.session, reworded.session}) == 3
    assert (chat.run("ls"), chat.session) == (["one", "two"], session)


def test_a_history_never_leads_into_another_callers_or_users_session(door, kube):
    chat = Chat(door, user="ann")
    chat.run(f"touch secret; : {mark()}")
    stranger = openai_client(as_key(kube, role="admin")[1])
    for other in (Chat(stranger, chat.messages, user="ann"), Chat(door, chat.messages, user="bob")):
        assert other.run("echo files: *") == ["files:", "*"]
    assert chat.run("ls") == ["secret"]


def test_two_chats_that_begin_alike_keep_a_session_each(door):
    chats, opening = [Chat(door), Chat(door)], user(mark())
    first_sessions = {chat.send(opening).uhpop_session_id for chat in chats}
    assert [chat.run(f"touch {number}; ls") for number, chat in enumerate(chats)] == [["0"], ["1"]]
    assert {chat.session for chat in chats} == first_sessions


def test_a_chat_whose_user_stopped_reading_goes_on(door):
    opening = user(f"{mark()} MOCK:slow")
    with door.chat.completions.create(model="builtin", messages=[opening], stream=True) as chunks:
        chunk = next(chunk for chunk in chunks if chunk.choices[0].delta.content)
    chat = Chat(door, [opening, {"role": "assistant", "content": chunk.choices[0].delta.content}])
    assert chat.send(user("hi")).uhpop_session_id == chunk.uhpop_session_id
    assert door.responses.retrieve(chunk.uhpop_response_id).status == "cancelled"


def test_output_items_that_are_sent_back_go_on_in_their_session(door):
    history = [shell(f"touch one; : {mark()}")]
    first = door.responses.create(model="builtin", input=history)
    second = door.responses.create(model="builtin", input=[*history, *first.to_dict()["output"], shell("ls")])
    assert second.metadata["session_id"] == first.metadata["session_id"]
    again = door.responses.create(previous_response_id=first.id, input=[shell("ls")])
    assert (again.metadata["branched_from"], steps(again)[0].output.split()[0]) == (first.id, "one")


def test_an_approval_is_a_message_that_the_user_answers(door, kube):
    chat = Chat(door, model=kube.harness("claude-code", hitlEnabled=True))
    text = chat.send(shell("touch approved; echo it ran")).choices[0].message.content
    assert "touch approved" in text
    assert text.endswith("Reply with one of: approve, skip (Skip this call), reject (Reject and stop).")
    assert "it ran" in chat.send(user("Approve")).uhpop_steps[0]["output"]


def test_a_question_is_a_call_for_a_caller_that_has_ask_user(door):
    options = [{"id": "a", "label": "A mark"}]
    question = call("ask_user", kind="choice", prompt="Which?", options=options)
    first = door.responses.create(model="builtin", input=question, tools=[ASK])
    asked = first.output[-1]
    assert json.loads(asked.arguments) == {"kind": "choice", "prompt": "Which?", "options": options}

    def answer(text):
        output = {"type": "function_call_output", "call_id": asked.call_id, "output": text}
        return door.responses.create(previous_response_id=first.id, input=[output])

    with pytest.raises(openai.UnprocessableEntityError, match="must be one of"):
        answer("another")
    assert answer("a mark").metadata["session_id"] == first.metadata["session_id"]


def test_files_go_in_and_come_out_of_a_container(door):
    upload = door.files.create(file=("in.txt", b"uploaded "), purpose="user_data")
    assert upload.id in [file.id for file in door.files.list(limit=1)]
    inline = {"filename": "more.txt", "file_data": f"data:text/plain;base64,{base64.b64encode(b'inline').decode()}"}
    parts = [{"type": "file", "file": file} for file in ({"file_id": upload.id}, inline)]
    parts.append({"type": "text", "text": "MOCK:sh<<cat in.txt more.txt > a.txt; touch b.txt>>"})
    container = Chat(door).send(user(parts)).uhpop_container_id

    files = {file.path: file for file in door.containers.files.list(container, limit=1)}
    assert door.containers.files.retrieve(files["b.txt"].id, container_id=container).path == "b.txt"
    content = door.containers.files.content.retrieve(files["a.txt"].id, container_id=container)
    assert content.read() == b"uploaded inline"
    assert next(iter(door.containers.list())).to_dict() == door.containers.retrieve(container).to_dict()
    door.containers.delete(container)
    assert door.files.delete(upload.id).deleted
    with pytest.raises(openai.NotFoundError):
        door.containers.retrieve(container)


def test_structured_output_is_parsed(door):
    class Count(pydantic.BaseModel):
        files: int

    messages = [user('MOCK:say<<{"files": 2}>>')]
    completion = door.chat.completions.parse(model="builtin", messages=messages, response_format=Count)
    assert completion.choices[0].message.parsed == Count(files=2)


def test_a_failed_task_is_an_error_that_is_not_retried(door, api):
    name = unique("user")
    assert door.responses.create(model="builtin", input="MOCK:400").error.uhpop_code == "provider_error"
    with pytest.raises(openai.InternalServerError) as failure:
        Chat(door, user=name).send(user("MOCK:400"))
    assert failure.value.code == "provider_error"
    assert len(ok(api.get("/v1/sessions", params={"user": name}))["sessions"]) == 1


def test_what_cannot_be_served_is_named(api):
    for field, value in {"conversation": "conv_1", "input": 7, "tools": "all", "model": 7}.items():
        reply = api.post("/openai/v1/responses", json={"input": "hi", field: value})
        assert refusal(reply, 400, "invalid_input")["param"] == field
