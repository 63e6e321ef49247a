"""The kinds of job: `lead`, `work`, `review`, `merge`, `motion` and `finish`.

Each is a module with `run(context)` and `abandon(context, why)`. `abandon` is called when `run`
raised or its process died, while the job still lives, and may be called twice.
"""
