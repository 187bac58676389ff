"""Asks each correct pair of some cases again with --forall, with every size from 1 to 4,096.

A size stays as it is if a template argument repeats it, and a pair with no other is left out.
Arguments are scripts, or folders of them.
"""

import json
import re
import statistics
import sys
import tempfile
from collections import Counter
from pathlib import Path

from measure import BINARY, header, measure

RANGE = "1..4096"


def widened(script: str) -> str:
    in_templates = {n for args in re.findall(r"\w<([\d,]+)><<<", script) for n in args.split(",")}

    def widen_size(size: re.Match[str]) -> str:
        return size[0] if size[2] in in_templates else f"{size[1]}={RANGE}"

    def widen_line(line: re.Match[str]) -> str:
        return re.sub(r"(?<= )(\w+)=(\d+(?:(?:,|\.\.)\d+)*)(?= )", widen_size, line[0])

    script = re.sub(r"(?m)^%shapes .*", widen_line, script)
    return re.sub(r"(?m)^%equiv .*", r"\g<0> --forall", script)


def ask(script: Path) -> tuple[str, str, float]:
    """Returns the outcome, the condition or the reason, and the seconds."""
    with tempfile.NamedTemporaryFile("w", suffix=".wp") as copy:
        copy.write(widened(script.read_text()))
        copy.flush()
        usage = measure([BINARY, "run", "--json", copy.name])
    report = json.loads(usage.output.splitlines()[-1])
    if report.get("coverage") == "all-sizes":
        return "proved", "", usage.seconds
    if "condition" in report:
        return "proved under a condition", report["condition"]["expression"], usage.seconds
    return "not proved", f"{report.get('verdict')}: {report.get('reason', '')}", usage.seconds


def main() -> None:
    outcomes: Counter[str] = Counter()
    times = []
    for path in map(Path, sys.argv[1:]):
        for script in sorted(path.glob("*.wp")) if path.is_dir() else [path]:
            is_correct = header(script, "expect").split("|")[0] == "equivalent"
            if is_correct and f"={RANGE}" in widened(script.read_text()):
                outcome, detail, seconds = ask(script)
                outcomes[outcome] += 1
                times.append(seconds)
                print(f"{script.stem}: {outcome}, {seconds:.1f} s. {detail}", flush=True)
    print(f"{dict(outcomes)}, median {statistics.median(times):.1f} s")


if __name__ == "__main__":
    main()
