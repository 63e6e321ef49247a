"""Parsing and storing a square's PostgreSQL address.

A URL may hold a password, so no message ever repeats one.
"""

import json
import os
import re
from urllib.parse import unquote

from agora.record.database import ADDRESS
from agora.refusal import Refusal
from agora.system.files import save

LONGEST_NAME = 63  # bytes; PostgreSQL would cut a longer one short, and two squares might meet
# A stray @ or / in a password would turn the rest of it into a host's name, which errors do show.
_URL = re.compile(r"(postgres(?:ql)?://(?:[^@/]*@)?[^@?]*)(?:\?([^@]*))?")


class Address:
    def __init__(self, url: str, schema: str) -> None:
        self.url = url
        self.schema = schema

    def write(self, folder: str) -> None:
        content = json.dumps({"url": self.url, "schema": self.schema})
        save(os.path.join(folder, ADDRESS), f"{content}\n", 0o600, durable=True)


def parse(url: str, folder: str) -> Address:
    """Split a URL into the server's address and the schema.

    The schema is the URL's `schema` parameter, or else the folder's name.
    """
    if not (url.isprintable() and (parts := _URL.fullmatch(url))):
        raise bad_url()
    schema, others = os.path.basename(folder), []
    for parameter in filter(None, (parts[2] or "").split("&")):
        if parameter.startswith("schema="):
            schema = unquote(parameter.removeprefix("schema="))
        else:
            others.append(parameter)
    reserved = schema.startswith(("pg_", "$"))
    if reserved or not (schema.isprintable() and 0 < len(schema.encode()) <= LONGEST_NAME):
        raise Refusal(
            "bad_url",
            f"A schema's name has 1 to {LONGEST_NAME} bytes, and starts with neither pg_ nor $.",
            "Name a schema at the end of the URL: ?schema=shop.",
        )
    return Address(parts[1] + ("?" + "&".join(others) if others else ""), schema)


def read(folder: str) -> Address:
    file = os.path.join(folder, ADDRESS)
    with open(file, "rb") as stored:
        try:
            match json.load(stored):
                case {"url": str(url), "schema": str(schema)} if _URL.fullmatch(url) and schema:
                    return Address(url, schema)
        except ValueError:
            pass
    raise Refusal(
        "bad_url",
        f"{file} does not hold a PostgreSQL URL and a schema.",
        "Delete it, then name the database again with `agora up --database URL`.",
    )


def bad_url() -> Refusal:
    return Refusal(
        "bad_url",
        "That is not a URL that PostgreSQL understands.",
        "Write it like postgresql://USER:PASSWORD@HOST:5432/DATABASE?schema=shop. In a password,"
        " write @ as %40, / as %2F and % as %25.",
    )
