"""Slow work, kept off the window's thread."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from PyQt5.QtCore import QObject, pyqtSignal

from arraylab.errors import InputError


class Job(QObject):
    """Runs one generator at a time, and passes on what it yields. A new one ends the last."""

    failed, ended = pyqtSignal(str), pyqtSignal()
    _sent = pyqtSignal(object, object, object)

    def __init__(self, parent: QObject, receive: Callable[[Any], object]) -> None:
        super().__init__(parent)
        self._receive, self._thread = receive, ThreadPoolExecutor(1)
        self._current: object = None
        self._sent.connect(self._deliver)

    @property
    def is_running(self) -> bool:
        return self._current is not None

    def start(self, results: Iterable[Any]) -> None:
        self._current = results
        self._thread.submit(self._run, results)

    def stop(self) -> None:
        self._current = None

    def close(self) -> None:
        self.stop()
        self._thread.shutdown()

    def _run(self, results: Iterable[Any]) -> None:
        failure = ""
        try:
            for result in results if self._current is results else ():
                if self._current is not results:
                    break
                self._sent.emit(results, result, None)
        except Exception as error:  # The labels in hand matter more than any job.
            failure = str(error) if isinstance(error, InputError) else repr(error)
        self._sent.emit(results, None, failure)

    def _deliver(self, results: object, result: object, failure: str | None) -> None:
        if results is not self._current:
            return
        if failure is None:
            self._receive(result)
            return
        self.stop()
        if failure:
            self.failed.emit(failure)
        self.ended.emit()
