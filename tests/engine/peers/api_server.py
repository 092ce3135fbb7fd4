"""A FastAPI service, which writes its own OpenAPI document. Usage: api_server.py PORT"""

import sys
from typing import Annotated

import uvicorn
from fastapi import FastAPI, Header
from pydantic import BaseModel

app = FastAPI()


class Pet(BaseModel):
    nickname: str


@app.get("/pets/{name}", operation_id="getPet")
def get_pet(name: str, x_key: Annotated[str, Header()], colour: str = ""):
    return [name, colour, x_key]


@app.post("/pets", operation_id="addPet")
def add_pet(pet: Pet):
    return pet.nickname * 5000


@app.delete("/pets", operation_id="dropPets")
def drop_pets():
    return "dropped"


uvicorn.run(app, port=int(sys.argv[1]), log_level="error")
