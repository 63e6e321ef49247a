"""A short forum on a real small model. It talks mostly nonsense: this tries the plumbing."""

import json
from pathlib import Path

TRIES = 8


def test_a_real_model_gets_through_a_short_forum(machine, real_model):
    words = ["forum", "run", "--topic", "robot-liability", "--turns", 4, "--seed", 1, "--json"]
    words += ["--speaker", real_model.spec, "--patience", "30m"]
    # So small a model may have one turn sent back three times, which stops the run.
    for attempt in range(TRIES):
        process = machine.start(*words, *["--resume"] * bool(attempt), **real_model.env)
        out, err = process.communicate(timeout=3600)
        print(out, err)
        if "error" not in (done := json.loads(out)):
            break
        assert done["error"]["code"] in ("invalid", "cut_off"), out

    assert process.returncode == 0, out
    thread = json.loads(Path(done["file"]).read_text())
    print(thread["turns"])
    assert thread["live"] is True
    assert [turn["model"] for turn in thread["turns"]] == ["custom:smol"] * 4
    assert [(turn["speaker"], turn["stance"]) for turn in thread["turns"][1::2]] == [
        ("thistle", "disagrees"),
        ("gavel", "summarises"),
    ]
    assert done["usage"]["output_tokens"] > done["usage"]["estimated"]
    assert machine.client().ledger(done["run"]).verified
