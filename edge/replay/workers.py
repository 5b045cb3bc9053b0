"""Running jobs on all cores."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable
from itertools import chain, islice
from typing import TypeVar

from edge.core.errors import EdgeError
from edge.core.signals import raise_on_stop

_Job = TypeVar("_Job")
_Result = TypeVar("_Result")


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_order(
    work: Callable[[_Job], _Result], jobs: Iterable[_Job], workers: int, most_ahead: int
) -> Generator[_Result, None, None]:
    """Like `map`. With one worker or one job, it all happens in this process.

    Jobs are taken only `most_ahead` of the caller, so that results do not pile up in memory.
    """
    jobs = iter(jobs)
    first_jobs = list(islice(jobs, most_ahead))
    workers = min(workers, len(first_jobs))
    if workers < 2:
        yield from map(work, chain(first_jobs, jobs))
        return
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

    pool = ProcessPoolExecutor(workers, initializer=_end_with_the_parent)
    try:
        under_way = deque(pool.submit(_until_interrupted, work, job) for job in first_jobs)
        while under_way:
            yield under_way.popleft().result()
            under_way.extend(pool.submit(_until_interrupted, work, job) for job in islice(jobs, 1))
    except BrokenProcessPool:
        raise EdgeError("a worker was killed, perhaps for memory; try fewer --jobs") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _until_interrupted(work: Callable[[_Job], _Result], job: _Job) -> _Result:
    try:
        return work(job)
    except SystemExit:  # leave for good, or the pool would hand this worker the next job
        os._exit(1)


def _end_with_the_parent() -> None:
    """A worker leaves quietly on Ctrl-C, and does not outlive a parent that was killed."""
    import multiprocessing
    import threading

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    raise_on_stop(SystemExit(1))
    threading.Thread(target=watch, daemon=True).start()
