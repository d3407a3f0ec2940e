from pathlib import Path

from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent
from PySide6.QtWidgets import QDialogButtonBox, QMessageBox

from mdd_gpu import metamodel as mm
from mdd_gpu.cli import main
from mdd_gpu.ui.editing.fixes import apply_fix

PROGRAM = """#include <stdio.h>
int main(int count, char **words) {
    int squares[N], sum = 0;
    for (int i = 0; i < N; i++) squares[i] = i * i;
    for (int i = 1; i < N; i++) squares[i] += squares[i - 1] % 99;
    for (int i = 0; i < N; i++) sum += squares[i];
    printf("%s %d\\n", words[1], sum);
}
"""


def test_a_program_is_imported_reported_and_run(user, tmp_path):
    window, source = user.window, tmp_path / "sums.c"
    source.write_text(PROGRAM)
    window.porting.start([source])
    dialog = window.porting.dialog
    start = dialog.buttons.button(QDialogButtonBox.StandardButton.Ok)
    user.push(start)
    user.wait_for(start.isEnabled)
    assert dialog.status.text().startswith("sums.c:3: error[c]")
    dialog.flags.setText("-D N=4")
    user.push(start)
    user.wait_for(lambda: window.has_model)
    assert user.session.path == tmp_path / "sums_gpu/sums.mddgpu"
    assert user.problems() == []

    panel = window.report
    assert panel.isVisible()
    assert panel.source.toPlainText() == PROGRAM
    assert "i = 1 writes an element of 'squares'" in panel.list.item(1).text()
    user.click_row(panel.list, 2)
    assert (panel.source.textCursor().blockNumber() + 1, user.session.routine.name) == (6, "main_line6")

    window.activateWindow()
    user.wait_for(window.isActiveWindow)
    window.run_panel.arguments.setText("'the sum'")
    assert user.run().startswith("Done on")
    assert window.run_panel.console.toPlainText() == "the sum 20\n"

    user.open("saxpy")
    assert not panel.isVisible()


def test_the_sums_of_a_cpp_program_are_regrouped_on_request(user, tmp_path):
    source = tmp_path / "sums.cpp"
    source.write_text(PROGRAM.replace("int squares", "double squares").replace("N", "4").replace("%", "/", 1))
    user.window.porting.start([source])
    dialog = user.window.porting.dialog
    dialog.regroup.setChecked(True)
    user.push(dialog.buttons.button(QDialogButtonBox.StandardButton.Ok))
    user.wait_for(lambda: user.window.has_model)
    assert user.window.report.list.item(2).text().startswith("sums.cpp:6: kernel")


def test_save_as_takes_the_host_files_and_the_report_along(user, tmp_path):
    (tmp_path / "sums.c").write_text(PROGRAM)
    assert main(["import", str(tmp_path / "sums.c"), "-DN=4", "-o", str(tmp_path / "old")]) == 0
    filing, new = user.window.filing, tmp_path / "new"
    (new / "host").mkdir(parents=True)
    (new / "host/sums.c").write_text("another program")
    filing.open(tmp_path / "old/sums.mddgpu")

    asked = user.answering(QMessageBox.StandardButton.Cancel)
    assert not filing.save_as(new / "copy.mddgpu")
    assert "host/sums.c" in asked[0]
    assert [each.name for each in new.rglob("*.*")] == ["sums.c"]

    user.answering(QMessageBox.StandardButton.Save)
    assert filing.save_as(new / "copy.mddgpu")
    assert (new / "host/sums.c.bak").read_text() == "another program"
    for name in ("sums.c", "mdd_loops.c", "mdd_loops.h"):
        assert (new / "host" / name).read_bytes() == (tmp_path / "old/host" / name).read_bytes()
    assert (new / "copy.report.json").read_bytes() == (tmp_path / "old/sums.report.json").read_bytes()
    assert user.problems() == []


def test_a_dropped_cuda_file_is_drawn_and_run(user, tmp_path):
    window, source, data = user.window, tmp_path / "add.cu", QMimeData()
    source.write_bytes((Path(__file__).parents[1] / "importer/cuda/vector_add.cu").read_bytes())
    data.setUrls([QUrl.fromLocalFile(source)])
    plain = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
    window.dropEvent(QDropEvent(QPointF(), Qt.DropAction.CopyAction, data, *plain))
    user.push(window.porting.dialog.buttons.button(QDialogButtonBox.StandardButton.Ok))
    user.wait_for(lambda: window.has_model)
    assert window.report.summary.text() == "1 kernel, 1 routine, 2 needless copies."
    window.activateWindow()
    user.wait_for(window.isActiveWindow)
    assert user.run().startswith("Done on")
    assert window.run_panel.console.toPlainText() == "4 blocks, 4000 bytes, sum 9973.75\n"


def test_an_external_kernel_takes_its_ports_from_its_function(user, tmp_path):
    (tmp_path / "k.cu").write_text(
        "struct P { int a; };\n__global__ void my_kernel(const P *p, int *x, int n) { x[0] = n; }"
    )
    (tmp_path / "m.mdd").write_text("routine go() {}")
    user.window.filing.open(tmp_path / "m.mdd")
    user.add("External kernel")
    kernel = user.find(mm.External)
    user.enter(kernel, "source", "k.cu")
    user.settle()
    (fix,) = (problem.fix for problem in user.session.answer.diagnostics if problem.code == "signature")
    user.session.edit(fix.title, lambda edit: apply_fix(edit, fix, user.session.answered_for.elements))
    assert [(port.direction.name, port.name, port.type) for port in kernel.ports] == [
        ("in", "p", "P"),
        ("out", "x", "int32"),
    ]
    assert [parameter.name for parameter in kernel.parameters] == ["n", "blocks", "threads"]
