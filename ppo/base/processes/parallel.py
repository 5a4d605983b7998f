"""Share many items of work among a few child processes."""

import math
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Generic, TypeVar

from ppo.base.processes.parent import Process, stop_all

Item = TypeVar("Item")


def side_by_side(
    start: Callable[[Item], Process],
    items: Iterable[Item],
    at_once: int,
    calls_each: float = math.inf,
    ahead: float = math.inf,
) -> Generator[Future[Any], None, None]:
    """Call children's objects on the items, and yield a future for each item, in order. Close it to stop them all.

    Up to `at_once` children work at the same time. `start(item)` makes a child when none is idle, and a child is
    replaced after `calls_each` items. At most `ahead` items are begun beyond the one that was last yielded.
    """
    children = _Children(start, calls_each)
    threads = ThreadPoolExecutor(at_once)
    futures: deque[Future[Any]] = deque()
    try:
        for item in items:
            futures.append(threads.submit(children.work_on, item))
            if len(futures) > ahead:
                yield futures.popleft()
        yield from futures
    finally:
        children.refuse_new_work()
        threads.shutdown(wait=False, cancel_futures=True)
        stop_all(children.started)


class _Children(Generic[Item]):
    """The child processes of one `side_by_side`. Several threads use them, each for one item at a time."""

    def __init__(self, start: Callable[[Item], Process], calls_each: float) -> None:
        self.started: list[Process] = []
        """Every child so far, whether it is working, idle or stopped."""
        self._start = start
        self._calls_each = calls_each
        self._idle: list[Process] = []
        self._is_refusing = False
        self._lock = threading.Lock()

    def work_on(self, item: Item) -> Any:
        """Have an idle or a new child call its object on the item, and return the result. None if work is refused."""
        with self._lock:
            if self._is_refusing:
                return None
            if self._idle:
                child = self._idle.pop()
            else:
                child = self._start(item)
                self.started.append(child)
        result = child.call("__call__", item)
        if child.calls < self._calls_each:
            self._idle.append(child)
        else:
            child.stop()
        return result

    def refuse_new_work(self) -> None:
        """Take no more items. Once this returns, no child is starting, so `started` is complete."""
        with self._lock:
            self._is_refusing = True
