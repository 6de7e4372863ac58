"""Ending a command on Ctrl-C or `kill` by an exception, so that it tidies up."""

import contextlib
import signal
import sys
import threading
import weakref
from collections.abc import Iterator
from typing import Any

_STOPPING = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP")]
_DEFAULT_HANDLERS = (signal.SIG_DFL, signal.default_int_handler)
_REPEAT_SECONDS = 0.1


class Stopped(KeyboardInterrupt):
    """A signal, whose number is the argument, has asked the command to end."""


@contextlib.contextmanager
def stoppable() -> Iterator[None]:
    """Leave the block with `Stopped` after a signal, whatever becomes of the first exception.

    Python drops one that is raised in a garbage-collector callback, of which JAX has one, and an
    import may turn it into another. A signal that the caller handles or ignores stays theirs.
    """
    if threading.current_thread() is not threading.main_thread():  # Only it gets signals.
        yield
        return
    received: list[int] = []
    under_way: weakref.WeakSet[Stopped] = weakref.WeakSet()
    over, main_thread = threading.Event(), threading.get_ident()
    handlers = {each: signal.getsignal(each) for each in _STOPPING}
    handlers = {each: old for each, old in handlers.items() if old in _DEFAULT_HANDLERS}
    report_dropped = sys.unraisablehook

    def watched(stop: Stopped) -> Stopped:
        under_way.add(stop)
        return stop

    def on_signal(number: int, _: Any) -> None:
        received.append(number)
        if not over.is_set():
            raise watched(Stopped(number))  # In no variable: its traceback would keep it alive.

    def repeat_if_dropped() -> None:
        while not over.wait(_REPEAT_SECONDS):
            if not received or under_way:
                continue
            if hasattr(signal, "pthread_kill"):  # It also wakes a main thread that waits.
                signal.pthread_kill(main_thread, received[0])
            else:  # Windows.
                signal.raise_signal(received[0])

    def on_dropped(dropped: Any) -> None:
        if dropped.exc_type is not Stopped:
            report_dropped(dropped)

    watcher = threading.Thread(target=repeat_if_dropped, daemon=True)
    watcher.start()
    try:
        sys.unraisablehook = on_dropped
        for each in handlers:
            signal.signal(each, on_signal)
        yield
    finally:
        over.set()
        watcher.join()
        for each, old in handlers.items():
            signal.signal(each, old)
        sys.unraisablehook = report_dropped
        if received:
            raise Stopped(received[0])
