"""Where the `agora` program starts."""

import gc

from agora import UNSUPPORTED


def run() -> None:
    if UNSUPPORTED:
        raise SystemExit(UNSUPPORTED)
    # Before the imports: they make many objects and no garbage, and a short command never collects.
    gc.set_threshold(50_000)
    from agora.cli import main

    main.run()


if __name__ == "__main__":
    run()
