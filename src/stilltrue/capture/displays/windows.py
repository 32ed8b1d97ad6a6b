"""The display back end for Windows 10 and later, using the Win32 API."""

import ctypes
from ctypes import POINTER, byref, c_int, c_long, c_void_p, sizeof
from ctypes.wintypes import BOOL, DWORD, HANDLE, HWND, LPARAM, LPWSTR, RECT, UINT, WCHAR
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from types import SimpleNamespace
from typing import Any

from stilltrue.capture.displays import Display, DisplayError, ScreenRect, Screenshot, Window
from stilltrue.capture.displays.screenshots import ScreenGrabber

GWL_STYLE, GWL_EXSTYLE = -16, -20
WS_POPUP, WS_CAPTION, WS_THICKFRAME = 0x80000000, 0xC00000, 0x40000
WS_EX_TRANSPARENT, WS_EX_TOOLWINDOW, WS_EX_LAYERED, WS_EX_NOACTIVATE = 0x20, 0x80, 0x80000, 0x8000000
WS_EX_NOREDIRECTIONBITMAP = 0x200000
DWMWA_EXTENDED_FRAME_BOUNDS, DWMWA_CLOAKED = 9, 14
DPI_AWARENESS_CONTEXT_PER_MONITOR_AWARE = -3
PROCESS_QUERY_LIMITED_INFORMATION = 0x1000
WTS_CURRENT_SESSION, WTS_SESSION_INFO_EX, WTS_ACTIVE, WTS_SESSIONSTATE_LOCK = 0xFFFFFFFF, 25, 0, 0
DESKTOP_READOBJECTS = 1
MAX_ENUMERATION_ATTEMPTS = 5

WALLPAPER_CLASSES = {"Progman", "WorkerW"}
# The task bars, then the previews and the switchers of Windows 10 and 11, which show thumbnails of other windows.
PANEL_CLASSES = {
    "Shell_TrayWnd",
    "Shell_SecondaryTrayWnd",
    "TaskListThumbnailWnd",
    "MultitaskingViewFrame",
    "XamlExplorerHostIslandWindow",
}
MENU_CLASS = "#32768"
STORE_APP_FRAME_CLASS, STORE_APP_CONTENT_CLASS = "ApplicationFrameWindow", "Windows.UI.Core.CoreWindow"

_ctypes: Any = ctypes  # Its Windows half is unknown to a type checker on another system.


class MonitorInfo(ctypes.Structure):
    _fields_ = (("size", DWORD), ("monitor", RECT), ("work", RECT), ("flags", DWORD), ("device", WCHAR * 32))


class LastInputInfo(ctypes.Structure):
    _fields_ = (("size", UINT), ("tick", DWORD))


class SessionInfo(ctypes.Structure):
    """The start of WTSINFOEXW, whose data is aligned to eight bytes."""

    _fields_ = (("level", DWORD), ("gap", DWORD), ("id", DWORD), ("state", c_int), ("flags", c_long))


# Result and argument types. Without them, ctypes would truncate handles to 32 bits.
WIN32_SIGNATURES: dict[str, dict[str, tuple[Any, ...]]] = {
    "user32": {
        "CloseDesktop": (BOOL, HANDLE),
        "EnumDisplayMonitors": (BOOL, HANDLE, c_void_p, c_void_p, LPARAM),
        "EnumWindows": (BOOL, c_void_p, LPARAM),
        "FindWindowExW": (HWND, HWND, HWND, LPWSTR, LPWSTR),
        "GetClassNameW": (c_int, HWND, LPWSTR, c_int),
        "GetForegroundWindow": (HWND,),
        "GetLastInputInfo": (BOOL, c_void_p),
        "GetMonitorInfoW": (BOOL, HANDLE, c_void_p),
        "GetWindowLongW": (DWORD, HWND, c_int),
        "GetWindowRect": (BOOL, HWND, c_void_p),
        "GetWindowRgnBox": (c_int, HWND, c_void_p),
        "GetWindowThreadProcessId": (DWORD, HWND, c_void_p),
        "InternalGetWindowText": (c_int, HWND, LPWSTR, c_int),
        "IsIconic": (BOOL, HWND),
        "IsWindow": (BOOL, HWND),
        "IsWindowVisible": (BOOL, HWND),
        "OpenInputDesktop": (HANDLE, DWORD, BOOL, DWORD),
        "SetThreadDpiAwarenessContext": (HANDLE, HANDLE),
    },
    "kernel32": {
        "CloseHandle": (BOOL, HANDLE),
        "GetTickCount": (DWORD,),
        "OpenProcess": (HANDLE, DWORD, BOOL, DWORD),
        "QueryFullProcessImageNameW": (BOOL, HANDLE, DWORD, LPWSTR, c_void_p),
    },
    "dwmapi": {"DwmGetWindowAttribute": (c_long, HWND, DWORD, c_void_p, DWORD)},
    "shcore": {"GetDpiForMonitor": (c_long, HANDLE, c_int, c_void_p, c_void_p)},
    "wtsapi32": {
        "WTSFreeMemory": (None, c_void_p),
        "WTSQuerySessionInformationW": (BOOL, HANDLE, DWORD, c_int, c_void_p, c_void_p),
    },
}


class WindowsDisplay:
    def __init__(self) -> None:
        try:
            self._api = _load()
        except (OSError, AttributeError) as error:
            raise DisplayError("Recording needs Windows 10, version 1607, or later. Update Windows.") from error
        # Otherwise coordinates are scaled, and would not match the pixels.
        if not self._api.SetThreadDpiAwarenessContext(DPI_AWARENESS_CONTEXT_PER_MONITOR_AWARE):
            raise _failure("where things are on the screen")
        self._grabber = ScreenGrabber()

    def take_screenshots(self) -> list[Screenshot]:
        handles: list[int] = []
        if not self._api.EnumDisplayMonitors(None, None, _collector(handles, HANDLE, c_void_p), 0):
            raise _failure("its monitors")
        monitors = []
        for handle in handles:
            info, dpi = MonitorInfo(sizeof(MonitorInfo)), UINT(96)
            if self._api.GetMonitorInfoW(handle, byref(info)):  # It may just have been unplugged.
                self._api.GetDpiForMonitor(handle, 0, byref(dpi), byref(UINT()))
                monitors.append((info.device.lstrip("\\."), _area(info.monitor), dpi.value / 96))
        return self._grabber.take_screenshots(monitors)

    def windows(self) -> list[Window]:
        listed: list[int] = []
        if not self._api.EnumWindows(_collector(listed), 0):
            raise _failure("its windows")
        # EnumWindows leaves out what lies above the desktop's windows: Start, notifications, full-screen Store apps.
        above = [handle for handle in self._walk_top_level_windows() if handle not in listed]
        focus = self._api.GetForegroundWindow()
        found = [window for handle in above + listed if (window := self._window(handle, focus))]
        # Many of those windows are transparent, although their styles do not say so.
        return [replace(window, is_translucent=True) if window.id in above else window for window in found]

    def idle_seconds(self) -> float:
        last = LastInputInfo(sizeof(LastInputInfo))
        if not self._api.GetLastInputInfo(byref(last)):
            return 0
        return seconds_between_ticks(last.tick, self._api.GetTickCount())

    def is_locked(self) -> bool:
        info = POINTER(SessionInfo)()
        query = (None, WTS_CURRENT_SESSION, WTS_SESSION_INFO_EX)
        if self._api.WTSQuerySessionInformationW(*query, byref(info), byref(DWORD())):
            is_away = info.contents.flags == WTS_SESSIONSTATE_LOCK or info.contents.state != WTS_ACTIVE
            self._api.WTSFreeMemory(info)
            if is_away:
                return True
        # A password or an administrator's consent is asked on a desktop that we may not open.
        if desktop := self._api.OpenInputDesktop(0, False, DESKTOP_READOBJECTS):
            self._api.CloseDesktop(desktop)
        return not desktop

    def close(self) -> None:
        self._grabber.close()

    def _walk_top_level_windows(self) -> list[int]:
        for _ in range(MAX_ENUMERATION_ATTEMPTS):
            walked = [0]
            while (handle := self._api.FindWindowExW(None, walked[-1], None, None)) and handle not in walked:
                walked.append(handle)
            # A window that closes or moves during the walk can cut it short or make it loop. If so, try again.
            if not handle and (len(walked) == 1 or self._api.IsWindow(walked[-1])):
                return walked[1:]
        raise _failure("its windows")

    def _window(self, handle: int, focus: int | None) -> Window | None:
        api = self._api
        if not api.IsWindowVisible(handle) or api.IsIconic(handle):
            return None
        cloaked, bounds = DWORD(), RECT()
        api.DwmGetWindowAttribute(handle, DWMWA_CLOAKED, byref(cloaked), sizeof(cloaked))
        kind = _text(api.GetClassNameW, handle)
        if cloaked.value or kind in WALLPAPER_CLASSES:
            return None
        # GetWindowRect counts an unseen margin, which would seem to cover the window beside it.
        is_unknown = api.DwmGetWindowAttribute(handle, DWMWA_EXTENDED_FRAME_BOUNDS, byref(bounds), sizeof(bounds))
        if is_unknown and not api.GetWindowRect(handle, byref(bounds)):
            if api.IsWindow(handle):
                raise _failure("the place of a window")
            return None
        if bounds.right <= bounds.left or bounds.bottom <= bounds.top:
            return None
        content = None
        if kind == STORE_APP_FRAME_CLASS:  # The frames of all Store apps belong to one host process.
            content = api.FindWindowExW(handle, None, STORE_APP_CONTENT_CLASS, None)
        process = DWORD()
        api.GetWindowThreadProcessId(content or handle, byref(process))
        style, extended = api.GetWindowLongW(handle, GWL_STYLE), api.GetWindowLongW(handle, GWL_EXSTYLE)
        return Window(
            handle,
            self._program_name(process.value),
            _text(api.InternalGetWindowText, handle),  # GetWindowText would wait on a window of our own process.
            _area(bounds),
            process.value,
            has_focus=focus is not None and focus in (handle, content),
            is_popup=kind not in PANEL_CLASSES and (kind == MENU_CLASS or is_popup(style, extended)),
            is_panel=kind in PANEL_CLASSES,
            is_translucent=is_transparent(style, extended) or bool(api.GetWindowRgnBox(handle, byref(RECT()))),
        )

    def _program_name(self, process: int) -> str:
        """Return the executable's name, or "" for a protected process or one that has just ended."""
        path = ctypes.create_unicode_buffer(1024)
        if handle := self._api.OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION, False, process):
            self._api.QueryFullProcessImageNameW(handle, 0, path, byref(DWORD(len(path))))
            self._api.CloseHandle(handle)
        return PureWindowsPath(path.value).name


def is_popup(style: int, extended: int) -> bool:
    has_frame = style & WS_CAPTION == WS_CAPTION or style & WS_THICKFRAME
    return bool(style & WS_POPUP and not has_frame and extended & (WS_EX_TOOLWINDOW | WS_EX_NOACTIVATE))


def is_transparent(style: int, extended: int) -> bool:
    # This style is the only sign of an overlay that draws straight to the compositor. Browsers have it, and a caption.
    is_overlay = extended & WS_EX_NOREDIRECTIONBITMAP and style & WS_CAPTION != WS_CAPTION
    return bool(is_overlay or extended & (WS_EX_LAYERED | WS_EX_TRANSPARENT))


def seconds_between_ticks(earlier: int, later: int) -> float:
    """Ticks wrap after 49 days, and that of the last input can be a little ahead of the clock."""
    return max(0, ctypes.c_int32(later - earlier).value) / 1000


def _load() -> Any:
    api = SimpleNamespace()
    for name, functions in WIN32_SIGNATURES.items():
        library = _ctypes.WinDLL(name, use_last_error=True)
        for function_name, (result, *arguments) in functions.items():
            function = getattr(library, function_name)
            function.restype, function.argtypes = result, arguments
            setattr(api, function_name, function)
    return api


def _collector(handles: list[int], *others: type) -> Any:
    """Build an enumeration callback that appends its first argument to `handles`. Its last is an LPARAM."""

    def collect(handle: int, *_: object) -> bool:
        handles.append(handle)
        return True

    return _ctypes.WINFUNCTYPE(BOOL, HANDLE, *others, LPARAM)(collect)


def _text(read: Any, handle: int) -> str:
    text = ctypes.create_unicode_buffer(4096)  # A private window says so at the very end of its title.
    while read(handle, text, len(text)) >= len(text) - 1:
        text = ctypes.create_unicode_buffer(len(text) * 4)
    return text.value.encode(errors="replace").decode()  # It may hold half of a surrogate pair.


def _area(bounds: RECT) -> ScreenRect:
    return ScreenRect(bounds.left, bounds.top, bounds.right - bounds.left, bounds.bottom - bounds.top)


def _failure(what: str) -> DisplayError:
    return DisplayError(
        f"Windows does not tell {what} (error {_ctypes.get_last_error()}). "
        "Start stilltrue from your own desktop, not as a service or over SSH."
    )


def open_display(home: Path) -> Display:
    return WindowsDisplay()
