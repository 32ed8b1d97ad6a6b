"""The native dialogs: unlocking, restarting after a failure, and confirming a quit."""

from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QLabel, QLineEdit, QMessageBox, QVBoxLayout, QWidget

from stilltrue.errors import LockedError, RecoveryKeyNeededError, StilltrueError
from stilltrue.store.database_file import keys


def prompt_for_passphrase(parent: QWidget, home: Path) -> str | None:
    """Ask for the passphrase if the memory has one, or for the recovery key if the keychain fails."""
    if not (home / keys.KEY_FILE).exists():
        return None
    problem, secret = f"The memory in {home} is locked.", "passphrase"
    if keys.storage_mode(home) != "passphrase":
        try:
            keys.read(home, None)
        except RecoveryKeyNeededError as error:
            problem, secret = error.problem, "recovery key"
        else:
            return None
    return _ask_until_unlocked(parent, home, problem, secret)


def _ask_until_unlocked(parent: QWidget, home: Path, problem: str, secret: str) -> str:
    dialog = QDialog(parent)
    dialog.setWindowTitle("Unlock stilltrue")
    dialog.setMinimumWidth(420)
    label = QLabel(f"{problem} Type its {secret}.")
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setWordWrap(True)
    field = QLineEdit()
    field.setEchoMode(QLineEdit.EchoMode.Password)
    field.setAccessibleName(secret.capitalize())
    buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel, dialog)
    buttons.addButton("Unlock", QDialogButtonBox.ButtonRole.AcceptRole).setDefault(True)
    layout = QVBoxLayout(dialog)
    for widget in (label, field, buttons):
        layout.addWidget(widget)
    field.setFocus()

    def try_it() -> None:
        if not field.text():
            return
        try:
            keys.read(home, field.text())
        except StilltrueError as error:
            label.setText(str(error))
            field.clear()
        else:
            dialog.accept()

    buttons.accepted.connect(try_it)
    buttons.rejected.connect(dialog.reject)
    is_right, typed = dialog.exec(), str(field.text())
    dialog.deleteLater()
    if is_right:
        return typed
    raise LockedError(f"{problem} Type its {secret}, or set {keys.PASSPHRASE_VARIABLE}.")


def confirm_restart(parent: QWidget, problem: str) -> bool:
    box = _message_box(parent, QMessageBox.Icon.Warning, "stilltrue has stopped", problem)
    again = box.addButton("&Start again", QMessageBox.ButtonRole.AcceptRole)
    box.addButton("&Quit", QMessageBox.ButtonRole.RejectRole)
    box.setDefaultButton(again)
    box.exec()
    return bool(box.clickedButton() is again)


def confirm_quit(parent: QWidget) -> bool:
    text = "Watches and recording stop when you quit, and this desktop has no tray. Minimise to keep them running."
    box = _message_box(parent, QMessageBox.Icon.Question, "Still at work", text)
    minimise = box.addButton("&Minimise", QMessageBox.ButtonRole.RejectRole)
    leave = box.addButton("&Quit", QMessageBox.ButtonRole.DestructiveRole)
    box.setDefaultButton(minimise)
    box.exec()
    return bool(box.clickedButton() is leave)


def _message_box(parent: QWidget, icon: QMessageBox.Icon, title: str, text: str) -> QMessageBox:
    box = QMessageBox(icon, title, text, parent=parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    return box
