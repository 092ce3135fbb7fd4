"""Files in and out."""

import base64
import hashlib
import json
import os
from types import SimpleNamespace
from urllib.parse import unquote

import pytest

from support import mark, unique
from support.images import png
from support.stack import model_requests
from support.uhp import citations, inline, ok, refusal, session_path, tool_output, whole, with_files


@pytest.fixture(scope="module")
def given(shared_api, shared_base):
    """One task with inline files, an upload and an image."""
    word, image = mark(), png()
    upload = shared_api.upload("Résumé 1.txt", b"uploaded ")
    parts = [
        inline("data/a.txt", b"nested "),
        inline("../../etc/b.txt", b"confined "),
        inline("empty.txt", b""),
        {"type": "input_file", "file_id": upload["id"]},
        inline("shot.png", image, "input_image"),
    ]
    command = "cat data/a.txt b.txt empty.txt R*.txt | tee out.txt"
    response = shared_api.run(with_files(f"{word} MOCK:sh<<{command}>>", *parts), harness=shared_base)
    sent = json.dumps(model_requests(word)[0]["body"], ensure_ascii=False)
    return SimpleNamespace(response=response, upload=upload, image=image, sent=sent)


def test_input_files_are_in_the_workspace(given):
    assert tool_output(given.response).split() == ["nested", "confined", "uploaded"]


def test_input_files_are_not_artifacts(api, given):
    assert list(api.files(given.response)) == list(citations(given.response)) == ["out.txt"]


def test_the_model_is_told_of_input_files(given):
    assert "Résumé 1.txt" in given.sent


def test_the_model_is_shown_an_input_image(given):
    assert base64.b64encode(given.image).decode() in given.sent


def test_the_stored_input_names_its_upload(api, given):
    stored = ok(api.get(f"/v1/responses/{given.response['id']}/input_items"))["data"][0]["content"]
    assert stored[4]["file_id"] == given.upload["id"]


def test_an_upload_is_described(api):
    upload = api.upload("Résumé 1.txt", b"uploaded ")
    assert (upload["object"], upload["filename"], upload["bytes"]) == ("file", "Résumé 1.txt", 9)


def test_a_session_keeps_an_upload_that_is_deleted(kube, api):
    upload = api.upload("Résumé 1.txt", b"uploaded ")
    response = api.run(with_files("hi", {"type": "input_file", "file_id": upload["id"]}))
    ok(api.delete(f"/v1/files/{upload['id']}"))
    kube.lose_pod(response)
    assert tool_output(api.shell("cat R*.txt", after=response)).strip() == "uploaded"


def test_a_bad_file_input_is_refused_by_its_place(api):
    for part, status, code, field in [
        ({"type": "input_file", "file_id": "file_none"}, 404, "file_not_found", ".file_id"),
        ({"type": "input_file", "file_data": "data:;base64,!"}, 400, "invalid_input", ".file_data"),
        ({"type": "input_image", "image_url": "https://example.com/a.png"}, 400, "invalid_input", ".image_url"),
        ({"type": "input_file", "file_url": "https://example.com/a"}, 400, "invalid_input", ""),
    ]:
        assert refusal(api.submit(with_files("hi", part)), status, code)["param"] == f"input[0].content[1]{field}"


def test_a_malformed_upload_is_refused(api):
    form = {"Content-Type": "multipart/form-data; boundary=b"}
    cut_off = b'--b\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\nhalf'
    for request in [{"json": {}}, {"files": {"other": b"x"}}, {"content": cut_off, "headers": form}]:
        refusal(api.post("/v1/files", **request), 400, "invalid_input")


def test_half_a_gibibyte_makes_the_round_trip(api, tmp_path):
    source, digest = tmp_path / "big", hashlib.md5()
    with source.open("wb") as file:
        for _ in range(513):
            block = os.urandom(1024) * 1024
            digest.update(block)
            file.write(block)
    with source.open("rb") as file:
        upload = api.upload("big", file)
    assert upload["bytes"] == 513 << 20
    response = api.run(with_files("MOCK:sh<<mv big moved>>", {"type": "input_file", "file_id": upload["id"]}))
    returned = hashlib.md5()
    with api.stream("GET", citations(response)["moved"]["download_url"]) as reply:
        for block in reply.iter_bytes():
            returned.update(block)
    assert returned.digest() == digest.digest()


@pytest.fixture(scope="module")
def written(shared_api):
    """Three turns, of which the last rewrites the file of the first."""
    api = shared_api
    events = list(api.run_streamed("MOCK:sh<<echo one | tee report.md; mkdir node_modules; touch node_modules/x>>"))
    first = whole(events)
    listed = api.files(first)
    second = api.shell("mkdir d; echo 2 | tee d/b.csv; ln -s /bin/sh link; ln -s /usr usr; git init -q", after=first)
    third = api.shell("echo three | tee report.md", after=second)
    return SimpleNamespace(events=events, listed=listed, first=first, second=second, third=third)


def test_a_stream_announces_each_artifact(written):
    added = [
        event["annotation"] for event in written.events if event["type"] == "response.output_text.annotation.added"
    ]
    assert added == list(citations(written.first).values())
    assert added[0]["file_id"] == written.listed["report.md"]["id"]


def test_a_turn_has_only_the_artifacts_that_it_wrote(api, written):
    assert list(citations(written.second)) == ["d/b.csv"]
    names = [[file["filename"] for file in turn["files"]] for turn in api.turns(written.third)]
    assert names == [["report.md"], ["d/b.csv"], ["report.md"]]


def test_the_archive_has_the_latest_of_each_artifact(api, written):
    assert api.archive(written.third) == {"d/b.csv": b"2\n", "report.md": b"three\n"}


def test_an_earlier_citation_keeps_its_content(api, written):
    assert api.download(citations(written.first)["report.md"]) == b"one\n"


def test_any_name_downloads_with_safe_headers(api):
    names = ["x.html", 'q"; a=\r\nb.txt', "é 😀.svg", "..\\..\\up", "%2e%2e"]
    response = api.python(
        f"for name in {[*(name.encode() for name in names), b'bad' + bytes([255])]}: open(name, 'wb').write(name)"
    )
    files = api.files(response)
    assert set(files) == {*names, "bad%FF"}
    for name in names:
        reply = api.get(files[name]["download_url"])
        assert reply.content == name.encode()
        assert reply.headers["x-content-type-options"] == "nosniff"
        assert "frame-ancestors 'none'; sandbox" in reply.headers["content-security-policy"]
        kind, _, exact = reply.headers["content-disposition"].split("; ")
        assert (kind, unquote(exact.removeprefix("filename*=UTF-8''"))) == ("attachment", name)
    assert api.get(files["x.html"]["download_url"]).headers["content-type"] == "text/html"
    assert "..%5C..%5Cup" in api.archive(response)

    container = f"/v1/containers/{files['x.html']['container_id']}/files"
    refusal(api.get(f"{container}/{files['x.html']['id']}/pdf"), 501, "preview_unavailable")
    refusal(api.get(f"{container}/..%2f..%2fetc%2fpasswd/content"), 404, "file_not_found")


def test_only_citations_are_capped_when_artifacts_are_many(api):
    response = api.shell("mkdir a; seq -f a/%g 3000 | xargs touch top")
    assert (len(citations(response)), "top" in citations(response)) == (100, True)
    assert len(api.files(response)) == len(api.archive(response)) == 3001
    ok(api.delete(session_path(response)))


def test_a_config_map_goes_through_a_task_byte_for_byte(kube, api):
    name = unique("inputs")
    files = [{"configMap": name, "path": "in"}, {"configMap": name, "key": "text", "path": "renamed"}]
    task = kube.task("MOCK:sh<<cat in/text in/binary renamed | tee out.bin | wc -c>>", files=files)
    kube.await_task(task, "ConfigMapNotFound")
    content = {"data": {"text": "é"}, "binaryData": {"binary": "AP8="}}
    kube.apply({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, **content})
    status = kube.await_task(task, "Completed")["status"]
    (artifact,) = status["artifacts"]
    assert (artifact["path"], artifact["bytes"], status["artifactCount"]) == ("out.bin", 6, 1)
    assert api.get(artifact["url"]).content == "é".encode() + b"\0\xff" + "é".encode()


def test_a_tasks_files_cannot_leave_the_workspace(kube):
    with pytest.raises(AssertionError, match="inside the workspace"):
        kube.task(files=[{"configMap": "inputs", "path": "a/../.."}])
