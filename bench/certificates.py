"""Saves the certificate of each proved pair in tests/cases/equiv, and has Coq check it.

Arguments, if there are any, are the scripts to run.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import BINARY, ROOT


def certify(path: Path) -> str:
    """Returns what a script says of the certificate when it also saves its proof."""
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, path.name)
        copy.write_text(
            re.sub(r"(?m)^%equiv .*", r"\g<0> --timeout 60", path.read_text())
            + "\n%proof save p.v\n"
        )
        ran = subprocess.run(
            [BINARY, "run", copy], capture_output=True, text=True, cwd=folder, check=False
        )
    return next(line for line in (ran.stderr + ran.stdout).splitlines() if "saved" in line.lower())


def main() -> None:
    named = [Path(argument) for argument in sys.argv[1:]]
    proved = [
        path
        for path in sorted((ROOT / "tests/cases/equiv").glob("*.wp"))
        if "expect: equivalent" in path.read_text()
    ]
    seconds, floating = [], 0
    for path in named or proved:
        line = certify(path)
        floating += "is an integer" not in line
        accepted = re.search(r"accepted it in (\S+) s", line)
        if accepted:
            seconds.append(float(accepted[1]))
        print(f"{path.stem}: {line}", flush=True)
    slowest = max(seconds, default=0)
    print(f"{len(seconds)} of {floating} floating-point pairs accepted; slowest {slowest} s")


if __name__ == "__main__":
    main()
