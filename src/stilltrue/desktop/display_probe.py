"""Try to open the display in a separate process, since Qt aborts a process that cannot open it.

Exits with 1 on failure, and prints the cause if a library is missing.
"""

import ctypes
import os


def _try_display() -> None:
    from PySide6.QtCore import QLibraryInfo, QtMsgType, qInstallMessageHandler
    from PySide6.QtGui import QGuiApplication

    def exit_before_abort(kind: QtMsgType, _context: object, _message: str) -> None:
        if kind != QtMsgType.QtFatalMsg:
            return
        # Qt's own message blames libxcb-cursor, whatever the cause.
        try:
            if os.environ.get("DISPLAY"):
                ctypes.CDLL(f"{QLibraryInfo.path(QLibraryInfo.LibraryPath.PluginsPath)}/platforms/libqxcb.so")
        except OSError as error:
            print(error, flush=True)
        os._exit(1)

    qInstallMessageHandler(exit_before_abort)
    QGuiApplication([])


if __name__ == "__main__":
    try:
        _try_display()
    except ImportError as error:
        print(error, flush=True)
        os._exit(1)
    os._exit(0)
