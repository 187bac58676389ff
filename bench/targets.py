"""Prints the figures of docs/performance.md. Arguments choose sections."""

import contextlib
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import psutil
from jupyter_client.manager import KernelManager, start_new_kernel
from measure import BINARY, ROOT, header, measure, median, run_script
from zmq import RECONNECT_IVL

REPEATS = 3


def volta() -> None:
    if "VOLTA_KERNELS" not in os.environ:
        print("Volta's rows need VOLTA_KERNELS: see docs/performance.md")
        return
    rows = {
        script: median([run_script(script) for _ in range(REPEATS)])
        for script in sorted(ROOT.glob("bench/volta/*.wp"))
    }
    published = {script: float(header(script, "volta-seconds")) for script in rows}
    ratios = [published[s] / usage.seconds for s, usage in rows.items() if published[s] > 1]
    slowest = max(rows, key=lambda script: rows[script].seconds)
    print(
        f"Volta's {len(rows)} rows: {statistics.geometric_mean(ratios):.0f}x its published times,"
        f" slowest {rows[slowest].seconds:.2f} s ({slowest.stem}),"
        f" peak {max(u.mebibytes for u in rows.values()):.0f} MiB"
    )


def cold() -> None:
    usages = [run_script(script, cold=True) for script in ROOT.glob("tests/cases/equiv/*.wp")]
    print(f"{len(usages)} questions with an empty cache: median {median(usages).seconds:.2f} s")


def scale() -> None:
    for script in sorted(ROOT.glob("bench/scale/*.wp")):
        usage = run_script(script)
        print(f"{script.stem}: {usage.seconds:.1f} s, {usage.mebibytes:.0f} MiB")


def growth() -> None:
    for name, *sizes in [
        ("matmul-512", "M=256 N=256 K=48", "M=256 N=256 K=480"),
        ("softmax-1024x4096", "R=128", "R=1280"),
        ("sum-16m", "N=1000001", "N=10000001"),
        ("matmul-512", "M=512 N=512 K=512", "M=4096 N=4096 K=4096"),
    ]:
        with tempfile.TemporaryDirectory() as folder:
            script, usages = Path(folder, "sized.wp"), []
            for size in sizes:
                text = (ROOT / f"bench/scale/{name}.wp").read_text()
                script.write_text(text.replace("%equiv ref opt", f"%equiv ref opt {size}"))
                usages.append(median([run_script(script) for _ in range(REPEATS)]))
        small, large = usages
        print(
            f"{name} from {sizes[0]} to {sizes[1]}: {large.seconds / small.seconds:.1f}x the time,"
            f" {small.mebibytes:.0f} to {large.mebibytes:.0f} MiB"
        )


@contextlib.contextmanager
def fresh_kernelspec() -> Iterator[None]:
    """Registers the kernel in a scratch folder, with an empty cache."""
    with tempfile.TemporaryDirectory() as folder:
        measure([BINARY, "install", "--prefix", folder])
        os.environ.update(JUPYTER_PATH=f"{folder}/share/jupyter", WARPPROOF_CACHE=folder)
        yield


def kernel() -> None:
    shapes, rest = (ROOT / "bench/scale/matmul-512.wp").read_text().split("%%cuda opt")
    starts, edits = [], []
    with fresh_kernelspec():
        for attempt in range(5):
            manager, start = KernelManager(kernel_name="warpproof"), time.perf_counter()
            manager.start_kernel()
            client = manager.blocking_client()
            client.context.setsockopt(RECONNECT_IVL, 5)
            client.start_channels()
            client.kernel_info(reply=True, timeout=10)
            starts.append(time.perf_counter() - start)
            cells = [shapes.replace("=512", "=48")]
            cells += [f"%%cuda opt -DEDIT={attempt}{edit}{rest}" for edit in range(4)]
            for i, cell in enumerate(cells):
                start = time.perf_counter()
                reply = client.execute(cell, reply=True, timeout=60)
                if reply["content"]["status"] != "ok":
                    raise SystemExit(reply["content"])
                if i > 1:
                    edits.append(time.perf_counter() - start)
            client.stop_channels()
            manager.shutdown_kernel()
    print(f"Kernel start to kernel_info_reply: {statistics.median(starts):.3f} s")
    print(f"The question again after an edit: {statistics.median(edits):.2f} s")


def cells() -> None:
    """Edits and asks a thousand times in one kernel, with every kind of answer."""
    source = "__global__ void k(const float* x, float* y) { int i = threadIdx.x; y[i] = %s; }\n"
    launch = "%launch {} k<<<1, N>>>(x, y)\n"
    first = f"%shapes N=64 x:f32[N] -> y:f32[N]\n%%cuda a\n{source % 'x[i]'}{launch.format('a')}"
    values = ["(x[i] + {0}) - {0}", "x[i] + {0}", "x[i + {0}]", "x[i] == {0} ? 0 : x[i]", "z{0}"]
    with fresh_kernelspec():
        manager, client = start_new_kernel(kernel_name="warpproof")
        (process,) = psutil.Process().children()
        client.execute_interactive(first)
        for n in range(1, 1001):
            edit = f"%%cuda b\n{source % values[n % 5].format(n)}{launch.format('b')}"
            client.execute_interactive(edit + "%equiv a b\n%cost b", output_hook=lambda _: None)
            if n % 200 == 0:
                print(f"Memory after {n} cells: {process.memory_info().rss >> 20} MiB")
        client.stop_channels()
        manager.shutdown_kernel()


if __name__ == "__main__":
    sections = {f.__name__: f for f in (volta, cold, scale, growth, kernel, cells)}
    for section in sys.argv[1:] or sections:
        sections[section]()
