"""Time the planning of best fit for ten million lengths, in turn with seqpacker."""

import argparse
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import seqpacker


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("planner", type=Path, help="the built examples/plan_best_fit.rs")
    planner = parser.parse_args().planner
    # About as the pages of a web crawl are spread, once they are cut to the length of a row.
    lengths = np.random.default_rng(0).lognormal(5.8, 1.1, 10_000_000).clip(1, 2048).astype("<u4")
    listed, ours, theirs = lengths.tolist(), [], []
    with tempfile.NamedTemporaryFile() as file:
        lengths.tofile(file.name)
        for _ in range(3):
            seconds, rows = subprocess.check_output([planner, file.name], text=True).split()
            ours.append(float(seconds))
            start = time.perf_counter()
            packed = seqpacker.Packer(2048).pack(listed)
            theirs.append(time.perf_counter() - start)
    our_median, their_median = statistics.median(ours), statistics.median(theirs)
    print(f"ours: {our_median:.2f} s, {rows} rows; seqpacker: {their_median:.2f} s, {len(packed.bins)} rows")
    print(f"{their_median / our_median:.2f} times as fast")


if __name__ == "__main__":
    main()
