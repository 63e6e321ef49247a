"""A `cmd:` worker that follows `projects.Script`. It loads only the standard library."""

import fcntl
import json
import os
import sys
import time

folder = sys.argv[1]
handle, job, task = (os.environ.get(f"AGORA_{name}", "") for name in ("HANDLE", "JOB", "TASK"))
with open(f"{folder}/steps.json") as file:
    steps = json.load(file)
keys = (f"{handle} {job} {task}", f"{job} {task}", f"{handle} {job}", job, handle)
key = next((key for key in keys if steps.get(key)), "")
run = {"handle": handle, "job": job, "task": task, "key": key, "cwd": os.getcwd()}
run |= {"pid": os.getpid(), "env": dict(os.environ), "prompt": sys.stdin.read()}
with open(f"{folder}/runs.jsonl", "a+") as log:
    fcntl.flock(log, fcntl.LOCK_EX)
    log.seek(0)
    earlier = sum(json.loads(line)["key"] == key for line in log)
    log.write(json.dumps(run) + "\n")
if not key:
    sys.exit(f"The script has no step for {keys[0]}.")
step = steps[key][min(earlier, len(steps[key]) - 1)]

for name, text in step.get("write", {}).items():
    os.makedirs(os.path.dirname(name) or ".", exist_ok=True)
    with open(name, "w") as file:
        file.write(text)
if "run" in step:
    os.system(f"( {step['run']}\n) >&2")
# The limit keeps a worker that a failed test has left behind from waiting for ever.
end = time.monotonic() + 120
while "wait" in step and not os.path.exists(f"{folder}/{step['wait']}") and time.monotonic() < end:
    time.sleep(0.02)
print(step.get("print", ""), end="")
print(step.get("stderr", ""), end="", file=sys.stderr)
if "answer" in step:
    print(json.dumps(step["answer"]))
sys.exit(step.get("exit", 0))
