"""Shows the manual: its contents or the results of a search, beside a page."""

from __future__ import annotations

import html
import re
from pathlib import Path

from PySide6.QtCore import QEvent, Qt, QUrl
from PySide6.QtGui import QDesktopServices, QImageReader, QKeySequence, QShortcut, QTextDocument
from PySide6.QtWidgets import QLineEdit, QSplitter, QTextBrowser, QTreeWidget, QTreeWidgetItem, QWidget

from mdd_gpu.ui.manual import FOLDER, pages
from mdd_gpu.ui.theme import code_font, theme
from mdd_gpu.ui.widgets import column, flat_button, row

_ADDRESS = Qt.ItemDataRole.UserRole
_MOST_FOUND, _WIDEST_PICTURE = 60, 700


def _style_sheet() -> str:
    colours = theme()
    return f"""
        p, li {{ line-height: 125%; }}
        p.picture {{ line-height: 100%; }}
        h1 {{ margin-bottom: 14px; }}
        h2, h3 {{ margin-top: 24px; }}
        a {{ color: {colours.accent}; text-decoration: none; }}
        code, pre {{ font-family: "{code_font().families()[0]}", monospace; }}
        code {{ color: {colours.literal}; }}
        pre {{ white-space: pre-wrap; margin: 0; }}
        table {{ border-collapse: collapse; margin-top: 8px; margin-bottom: 8px; }}
        th, td {{ border: 1px solid {colours.line}; text-align: left; }}
        th, td.code {{ background-color: {colours.window}; }}
    """


def _fit_picture(found: re.Match[str]) -> str:
    """The diagrams are drawn at twice their size."""
    width = QImageReader(str(FOLDER / html.unescape(found[1]))).size().width()
    return f'{found[0]} width="{min(width if "result-" in found[1] else width * 2 // 3, _WIDEST_PICTURE)}"'


def _address(name: str, anchor: str = "") -> QUrl:
    address = QUrl.fromLocalFile(FOLDER / f"{name}.md")
    if anchor:
        address.setFragment(anchor)
    return address


class _Browser(QTextBrowser):
    def __init__(self) -> None:
        super().__init__(openLinks=False)
        self.setAccessibleName("Page of the manual")
        self.setSearchPaths([str(FOLDER)])
        self.document().setDocumentMargin(22)
        self.document().setDefaultStyleSheet(_style_sheet())
        font = self.font()
        font.setPointSizeF(font.pointSizeF() * 1.1)
        self.setFont(font)
        self.anchorClicked.connect(self.follow)

    def follow(self, link: QUrl) -> None:
        address = self.source().resolved(link)
        if not address.isLocalFile():
            QDesktopServices.openUrl(address)
        else:
            self.setSource(address, QTextDocument.ResourceType.HtmlResource)

    def loadResource(self, kind: int, name: QUrl | str) -> object:
        path = Path(QUrl(name).toLocalFile())
        if kind == QTextDocument.ResourceType.ImageResource.value:
            return super().loadResource(kind, name)
        if page := pages.name_of(path):
            return re.sub(r'<img src="([^"]+)"', _fit_picture, pages.page(page).html)
        inside = path.relative_to(FOLDER.parent) if path.is_relative_to(FOLDER.parent) else path
        for file in (
            path,
            FOLDER.parent.parent / inside,
        ):  # a source file; the wheel has `mdd_gpu` one level up
            if file.is_file():
                return f"<h2>{html.escape(path.name)}</h2><pre>{html.escape(file.read_text('utf-8'))}</pre>"
        return (
            f"<p>{html.escape(inside.as_posix())} is in the project's repository, and is not installed.</p>"
        )

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if (
            event.type() == QEvent.Type.PaletteChange
            and self.document().defaultStyleSheet() != _style_sheet()
        ):
            self.document().setDefaultStyleSheet(_style_sheet())
            self.reload()


class ManualWindow(QWidget):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent, Qt.WindowType.Window)
        self.setWindowTitle("Manual – mdd-gpu")
        self.browser = _Browser()
        self.search = QLineEdit(placeholderText="Search the manual", clearButtonEnabled=True)
        self.search.setAccessibleName("Search the manual")
        self.contents = QTreeWidget()
        self.contents.setAccessibleName("Contents")
        self.contents.setProperty("flat", True)
        self.contents.setHeaderHidden(True)
        self.contents.setIndentation(12)
        self.back = flat_button("", "Back", self.browser.backward, icon="arrow-left")
        forward = flat_button("", "Forward", self.browser.forward, icon="arrow-right")
        for control, is_available in (
            (self.back, self.browser.backwardAvailable),
            (forward, self.browser.forwardAvailable),
        ):
            control.setEnabled(False)
            is_available.connect(control.setEnabled)
        side, halves = QWidget(), QSplitter(childrenCollapsible=False)
        side.setLayout(column(row(self.back, forward, self.search), self.contents, margin=6))
        halves.addWidget(side)
        halves.addWidget(self.browser)
        halves.setSizes([270, 810])
        halves.setStretchFactor(1, 1)
        self.setLayout(column(halves))
        self.resize(1080, min(820, parent.height()))
        self.search.textChanged.connect(self._list)
        self.search.returnPressed.connect(self._open_first)
        self.contents.currentItemChanged.connect(self._open_item)
        self.contents.itemClicked.connect(self._open_item)
        self.browser.sourceChanged.connect(self._mark_page)
        QShortcut(QKeySequence.StandardKey.Find, self).activated.connect(self.search.setFocus)
        QShortcut(QKeySequence.StandardKey.Cancel, self).activated.connect(self.close)
        self._list()

    def open(self, name: str, anchor: str = "") -> None:
        self.browser.follow(_address(name, anchor))
        self.show()
        self.raise_()
        self.activateWindow()

    def _list(self) -> None:
        self.contents.clear()
        if self.search.text().strip():
            found = pages.search(self.search.text())[:_MOST_FOUND]
            group = self._group("Found" if found else "Nothing was found")
            for page, section in found:
                title = " › ".join(dict.fromkeys((page.title, section.title)))
                self._entry(group, title, _address(page.name, section.anchor))
        else:
            for caption, names in pages.contents().items():
                group = self._group(caption)
                for name in names:
                    self._entry(group, pages.page(name).title, _address(name))
        self.contents.expandAll()

    def _group(self, caption: str) -> QTreeWidgetItem:
        group = QTreeWidgetItem(self.contents, [caption])
        group.setFlags(Qt.ItemFlag.ItemIsEnabled)
        font = group.font(0)
        font.setBold(True)
        group.setFont(0, font)
        return group

    def _entry(self, group: QTreeWidgetItem, title: str, address: QUrl) -> None:
        entry = QTreeWidgetItem(group, [title])
        entry.setData(0, _ADDRESS, address)
        entry.setToolTip(0, title)

    def _open_item(self, item: QTreeWidgetItem | None) -> None:
        if item and (address := item.data(0, _ADDRESS)):
            self.browser.follow(address)

    def _open_first(self) -> None:
        if (group := self.contents.topLevelItem(0)) and (first := group.child(0)):
            self.contents.setCurrentItem(first)

    def _mark_page(self, address: QUrl) -> None:
        if not self.search.text().strip():
            for item in self.contents.findItems("", Qt.MatchFlag.MatchContains | Qt.MatchFlag.MatchRecursive):
                listed = item.data(0, _ADDRESS)
                item.setSelected(bool(listed) and listed.path() == address.path())
