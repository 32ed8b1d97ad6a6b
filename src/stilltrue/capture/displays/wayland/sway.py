"""Read monitors and windows from sway: see sway-ipc(7). Other compositors do not reveal their windows."""

import json
import os
import socket
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from stilltrue.capture.displays import DisplayError, ScreenRect, Window
from stilltrue.capture.displays.wayland.portal import SharedMonitor

IPC_HEADER = struct.Struct("=6sII")
IPC_GET_TREE = 4

TreeNode = dict[str, Any]


@dataclass(frozen=True)
class SwayMonitor:
    name: str
    area: ScreenRect
    mode: tuple[int, int]
    transform: str


def read_tree() -> TreeNode | None:
    """Return sway's layout tree, or `None` if the compositor is not sway."""
    if not (path := os.environ.get("SWAYSOCK")):
        return None
    try:
        with socket.socket(socket.AF_UNIX) as connection, connection.makefile("rb") as reply:
            connection.settimeout(5)
            connection.connect(path)
            connection.sendall(IPC_HEADER.pack(b"i3-ipc", 0, IPC_GET_TREE))
            _, length, _ = IPC_HEADER.unpack(reply.read(IPC_HEADER.size))
            tree: TreeNode = json.loads(reply.read(length).decode(errors="replace"))  # A title can be any bytes.
    except (OSError, struct.error, ValueError) as error:
        raise DisplayError("sway does not tell its windows. Check that SWAYSOCK names its socket.") from error
    return tree


def list_monitors(tree: TreeNode) -> list[SwayMonitor]:
    return [
        SwayMonitor(node["name"], _area(node), (mode["width"], mode["height"]), node["transform"])
        for node in tree["nodes"]
        if (mode := node.get("current_mode"))
    ]


def match_monitor(source: SharedMonitor, monitors: list[SwayMonitor]) -> SwayMonitor | None:
    """Return `None` if several could match. Older portals put every monitor at 0, 0 and give its size in pixels."""
    if named := [output for output in monitors if output.name == source.output]:
        return named[0]
    alike = [
        output
        for output in monitors
        if source.size in (None, output.mode, output.area[2:]) and source.position in (None, (0, 0), output.area[:2])
    ]
    return alike[0] if len(alike) == 1 else None


def list_windows(tree: TreeNode) -> list[Window]:
    shown = [
        (output, workspace)
        for output in tree["nodes"]
        for workspace in output["nodes"]
        if workspace["name"] == output.get("current_workspace")
    ]
    # A floating window can reach over to the next monitor, and one of them can fill the screen.
    floating = [node for _, workspace in shown for node in reversed(workspace["floating_nodes"])]
    return [
        *(window for node in floating for window in _windows_in_node(node, is_floating=True)),
        *(window for _, workspace in shown for window in _windows_in_node(workspace)),
        *(bar for output, workspace in shown for bar in _bars(output, workspace)),
    ]


def _windows_in_node(node: TreeNode, is_floating: bool = False) -> Iterator[Window]:
    area = _area(node)
    if node.get("visible"):
        title_bar = 0 if node["fullscreen_mode"] else node["deco_rect"]["height"]
        yield Window(
            node["id"],
            node.get("app_id") or node.get("window_properties", {}).get("class") or "",
            node["name"] or "",
            area._replace(top=area.top - title_bar, height=area.height + title_bar),
            node.get("pid") or 0,
            has_focus=node["focused"],
            is_translucent=is_floating,  # sway does not tell which are translucent, nor their order across monitors.
        )
    for child in node["nodes"]:
        inner = list(_windows_in_node(child, is_floating))
        tabs = area._replace(height=child["rect"]["y"] - area.top)
        if inner and node["layout"] in ("tabbed", "stacked") and tabs.height > 0 and not _fills_screen(child):
            # The tabs show the titles of the windows behind.
            yield Window(node["id"], "sway", "", tabs, is_panel=True, is_translucent=True)
        yield from inner


def _fills_screen(node: TreeNode) -> bool:
    return bool(node["fullscreen_mode"]) or any(map(_fills_screen, node["nodes"]))


def _bars(output: TreeNode, workspace: TreeNode) -> Iterator[Window]:
    """Bars are not in the tree, so treat the space that the workspace leaves free as bars."""
    if any(map(_fills_screen, workspace["nodes"] + workspace["floating_nodes"])):
        return
    whole, used = _area(output), _area(workspace)
    bottom, right = used.top + used.height, used.left + used.width
    for area in (
        whole._replace(height=used.top - whole.top),
        whole._replace(top=bottom, height=whole.top + whole.height - bottom),
        used._replace(left=whole.left, width=used.left - whole.left),
        used._replace(left=right, width=whole.left + whole.width - right),
    ):
        if area.width > 0 and area.height > 0:
            yield Window(output["id"], "sway", "", area, is_panel=True, is_translucent=True)


def _area(node: TreeNode) -> ScreenRect:
    return ScreenRect(*(node["rect"][key] for key in ("x", "y", "width", "height")))
