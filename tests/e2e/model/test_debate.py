"""A whole debate on a real small model. Its reasons are often nonsense: this tries the plumbing."""

import json
from pathlib import Path

from support.debates import QUESTION


def test_a_real_model_gets_through_a_whole_debate(machine, real_model):
    # The server answers one request at a time, so the last of a round waits for the others.
    words = ["--option", "Redis", "--option", "PostgreSQL", "--seed", 1, "--patience", "30m"]
    process = machine.start(
        "debate", QUESTION, *words, "--speaker", real_model.spec, "--json", **real_model.env
    )
    out, err = process.communicate(timeout=3600)

    assert process.returncode in (0, 3), out + err
    done = json.loads(out)
    assert done["status"] in ("decided", "undecided")
    assert len(done["first_vote"]) >= 2 <= len(done["final_vote"])
    assert [voice["models"] for voice in done["voices"]] == [["custom:smol"]] * 4
    assert done["usage"]["output_tokens"] > done["usage"]["estimated"]
    assert "All members ran on one model" in Path(done["files"][-1]).read_text()
    client = machine.client()
    assert client.read(done["message"]).messages[0].type in ("decide", "ask")
    assert client.ledger("debate-1").verified
