from PySide6.QtCore import QPoint
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from mdd_gpu import metamodel as mm
from mdd_gpu.model.loading import loads
from mdd_gpu.run.profiles import KernelProfile, Profile
from mdd_gpu.ui.workers.messages import Figures, RunReport
from support.editor import LEFT, PLAIN

MODEL = """
kernel gather(in x: float32[n], out y: float32[n]) {
    const float near = x[i];
    const int far = i * 8 % n;
    y[i] = near + x[far] + x[far + 1];
}
kernel bump(inout y: float32[n]) { y[i] += 1; }
routine main(in x: float32[1024] = i, out y: float32[1024]) { gather(x, y); repeat 10 { bump(y); } }
"""


def test_the_profile_sorts_by_number_leads_to_lines_and_stands_beside_them(user):
    user.open(loads(MODEL.encode()).application)
    panel, body = user.window.texts.profile, user.window.body
    table, header = panel.table, panel.table.header()
    user.window.run_panel.profile.setChecked(True)
    assert user.run().startswith("Done")
    user.wait_for(panel.isVisible)
    assert [row[:4] for row in table.texts()] == [
        ["Kernel", "Launches", "Read", "Written"],
        ["bump", "10", "40 KiB", "40 KiB"],
        ["gather", "1", "12 KiB", "4 KiB"],
    ]
    QTest.mouseClick(panel.tabs, LEFT, PLAIN, panel.tabs.tabRect(1).center())
    QTest.mouseClick(header.viewport(), LEFT, PLAIN, QPoint(header.sectionViewportPosition(2) + 20, 8))
    assert [(row[0], row[2], row[4]) for row in table.texts()[1:]] == [
        ("gather:1", "4 KiB", "4.0"),
        ("gather:3", "8 KiB", "32.0"),
        ("bump:1", "40 KiB", "4.0"),
    ]
    QTest.mouseClick(table.viewport(), LEFT, PLAIN, table.visualRect(table.model().index(1, 0)).center())
    assert (body.element, body.text.textCursor().blockNumber()) == (user.find(mm.Kernel, "gather"), 2)
    assert {line: (figure.words, figure.is_wasteful) for line, figure in body.text.figures.items()} == {
        1: ("4 KiB read · 4.0 sectors", False),
        3: ("8 KiB read · 4 KiB written · 22.7 sectors", True),
    }
    user.press("Ctrl+Shift+P")
    QTest.mouseClick(panel.tabs, LEFT, PLAIN, panel.tabs.tabRect(2).center())
    assert sorted(row[1:] for row in table.texts()[1:]) == [
        ["to the device", "1", "4 KiB"],
        ["to the host", "1", "4 KiB"],
    ]
    user.press("Ctrl+7", "Return")
    assert not body.text.figures
    user.settle()
    user.press("Ctrl+Shift+P")
    assert table.texts() == [[]]


def test_times_from_a_gpu_come_longest_first_and_can_be_copied(user):
    user.open(loads(MODEL.encode()).application)
    kernels = (
        KernelProfile("gather", "kernel.gather", 1, None, 0.009),
        KernelProfile("bump", "kernel.bump", 10, None, 0.01),
    )
    user.session.report_run(RunReport(figures=Figures(profile=Profile(kernels, (), is_counted=False))))
    user.press("Ctrl+Shift+P", "Down", "Return", "Ctrl+C")
    assert user.session.selection == [user.find(mm.Kernel, "gather")]
    assert QApplication.clipboard().text().splitlines() == [
        "Kernel\tLaunches\tGPU time\tEach",
        "bump\t10\t10.000 ms\t1.000 ms",
        "gather\t1\t9.000 ms\t9.000 ms",
    ]
