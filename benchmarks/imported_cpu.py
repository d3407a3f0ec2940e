"""How long imported programs take on the target cpu, over the time of gcc's OpenMP build of the original.

    python benchmarks/imported_cpu.py                               the programs in benchmarks/imported
    python benchmarks/imported_cpu.py "a.c b.c -I include -DN=4000 -- its arguments" other.c

Each word is one program, as `mdd-gpu import` takes it. The two builds run in turn, and the ratio is the
median of those of the pairs. The status is 1 if any is above 1.10.
"""

from __future__ import annotations

import argparse
import json
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from mdd_gpu.checks import check
from mdd_gpu.model.loading import load
from mdd_gpu.run.runner import Request, build_model

PROGRAMS = Path(__file__).with_name("imported")
LIMIT = 1.10


def timed(words: Sequence[str], environment: Mapping[str, str]) -> tuple[float, float]:
    """The seconds that pass, and those that all threads take."""
    start = time.perf_counter()
    process = subprocess.Popen(words, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, process.returncode, usage = os.wait4(process.pid, 0)
    if process.returncode:
        raise SystemExit(f"{shlex.join(words)} has failed")
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime


def compare(program: str, folder: Path, options: argparse.Namespace) -> float:
    words = shlex.split(program)
    cut = words.index("--") if "--" in words else len(words)
    sources, arguments = words[:cut], words[cut + 1 :]
    tool = [sys.executable, "-m", "mdd_gpu", "import", *(["--regroup"] if options.regroup else [])]
    subprocess.run([*tool, *sources, "-o", folder / "model"], check=True, capture_output=True)
    compiler = ["gcc", *shlex.split(options.flags), "-fopenmp", "-w"]
    subprocess.run([*compiler, *sources, "-o", folder / "original", "-lm", "-lstdc++"], check=True)
    document = load(model := next((folder / "model").glob("*.mddgpu")))
    built = build_model(document, check(document).require_ok(), Request("cpu"), folder / "source")
    environment = {**os.environ, **built.command.environment}
    commands = [[*built.command.words, *arguments], [str(folder / "original"), *arguments]]
    timed(commands[0], {**environment, "MDD_STATS": str(folder / "stats.json")})  # both are now in the cache
    timed(commands[1], environment)
    pairs = []
    for turn in range(options.runs):
        order = 1 if turn % 2 else -1
        pairs.append([timed(words, environment) for words in commands[::order]][::order])
    elapsed, busy = (statistics.median(ours[n] / theirs[n] for ours, theirs in pairs) for n in (0, 1))
    seconds = statistics.median(theirs[0] for _, theirs in pairs)
    launches = json.loads((folder / "stats.json").read_text())["launches"]
    mark = "  too slow" if elapsed > LIMIT else ""
    print(f"{model.stem:18} {seconds:8.4f} {elapsed:8.2f} {busy:9.2f} {launches:9,}{mark}", flush=True)
    return elapsed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("programs", nargs="*")
    parser.add_argument("--runs", type=int, default=7, help="pairs for each program")
    parser.add_argument("--flags", default="-O2", help="for gcc's build")
    parser.add_argument("--regroup", action="store_true", help="for the import")
    options = parser.parse_args()
    print(f"{'':18} {'gcc, s':>8} {'elapsed':>8} {'CPU time':>9} {'launches':>9}")
    ratios = []
    for program in options.programs or [shlex.quote(str(path)) for path in sorted(PROGRAMS.glob("*.c"))]:
        with tempfile.TemporaryDirectory() as folder:
            ratios.append(compare(program, Path(folder), options))
    print(f"geometric mean {statistics.geometric_mean(ratios):.2f}, worst {max(ratios):.2f}")
    return int(max(ratios) > LIMIT)


if __name__ == "__main__":
    sys.exit(main())
