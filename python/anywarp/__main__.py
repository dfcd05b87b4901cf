"""The `anywarp` command."""

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    program = Path(__file__).with_name("bin") / "anywarp"
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and the program would inherit that.
    os.execv(program, [str(program), *sys.argv[1:]])


if __name__ == "__main__":
    main()
