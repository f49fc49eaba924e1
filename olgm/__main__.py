"""The program. It loads no library until it can catch Ctrl-C, since loading takes a while."""

import gc
import os


def run() -> None:
    # olgm's matrices are small, so BLAS's other threads would only spin. The library leaves this
    # to its host, whose process it is.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    # Libraries and grammars are many objects and little garbage, so look for it less often.
    gc.set_threshold(50_000)
    try:
        from olgm.cli import main

        main(prog_name="olgm")
    except KeyboardInterrupt:
        raise SystemExit(130) from None
    finally:
        gc.freeze()  # and not at all on the way out


if __name__ == "__main__":
    run()
