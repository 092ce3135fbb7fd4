"""A small product on uhp-operator: its users chat with an agent, order reports, and can have their data erased.

Run it with `uvicorn app:app --port 3000`. docs/products.md describes its settings.
"""

import json
import os
import secrets
from pathlib import Path
from typing import Annotated
from urllib.parse import quote

import httpx
import openai
from fastapi import Body, Depends, FastAPI, HTTPException, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse
from fastapi.security import HTTPBasic, HTTPBasicCredentials

URL, KEY, HARNESS = os.environ["UHP_URL"], os.environ["UHP_API_KEY"], os.environ["HARNESS"]
# A real product has its own sign-in, and a database.
PASSWORDS: dict[str, str] = json.loads(os.environ["PASSWORDS"])
reports: dict[str, dict[str, str]] = {name: {} for name in PASSWORDS}

app = FastAPI()
agent = openai.OpenAI(base_url=f"{URL}/openai/v1", api_key=KEY, webhook_secret=os.environ["WEBHOOK_SECRET"])
operator = httpx.Client(base_url=URL, headers={"Authorization": f"Bearer {KEY}"}, timeout=60)


def signed_in(credentials: Annotated[HTTPBasicCredentials, Depends(HTTPBasic())]) -> str:
    password = PASSWORDS.get(credentials.username)
    if password is None or not secrets.compare_digest(password.encode(), credentials.password.encode()):
        raise HTTPException(401, headers={"WWW-Authenticate": "Basic"})
    return credentials.username


User = Annotated[str, Depends(signed_in)]


@app.get("/")
def page(_: User) -> FileResponse:
    return FileResponse(Path(__file__).with_name("chat.html"))


@app.post("/token")
def token(user: User) -> dict[str, str]:
    """The browser talks to the operator itself, with a token that reaches only this user's sessions."""
    made = operator.post("/v1/tokens", json={"user": user, "harness": HARNESS}).raise_for_status()
    return {"url": f"{URL}/openai/v1", "token": made.json()["token"]}


@app.post("/reports")
def order_report(user: User, topic: Annotated[str, Body(embed=True)]) -> None:
    """A report may take an hour, so nothing waits for it. The webhook says when it is done."""
    agent.responses.create(model=HARNESS, input=topic, user=user, background=True)


@app.get("/reports")
def list_reports(user: User) -> list[str]:
    return list(reports[user].values())


@app.post("/webhook")
async def webhook(request: Request) -> None:
    body = await request.body()
    try:
        event = agent.webhooks.unwrap(body, dict(request.headers))
    except ValueError as error:
        raise HTTPException(400) from error
    if event.type == "response.completed":
        await run_in_threadpool(file_report, event.data.id)


def file_report(response_id: str) -> None:
    """It is filed under its id, since a webhook can come twice."""
    try:
        response = agent.responses.retrieve(response_id)
    except openai.NotFoundError:
        return
    session = operator.get(f"/v1/sessions/{(response.metadata or {})['session_id']}").raise_for_status().json()
    if response.background and session.get("user") in reports:
        reports[session["user"]][response_id] = response.output_text


@app.delete("/me")
def erase(user: User) -> None:
    operator.delete(f"/v1/users/{quote(user, safe='')}").raise_for_status()
    reports[user].clear()
