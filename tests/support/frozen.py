"""What the tests of each release's files share."""

import json
import shutil
import tarfile
from collections import Counter
from dataclasses import asdict
from xml.etree import ElementTree

from mdd_gpu.checks import check
from mdd_gpu.cli import main
from mdd_gpu.importer import report
from mdd_gpu.model.loading import load
from mdd_gpu.model.saving import dumps
from mdd_gpu.support.diagnostics import has_errors
from support.tools import ROOT


def unpack(version, folder):
    with tarfile.open(ROOT / f"tests/frozen/format-{version}.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder


def facts(element, place=""):
    """Each element, attribute and text of a model file, with its place. This uses none of our own reading."""
    found = Counter([(place, "text", (element.text or "").strip())])
    found.update((place, name, value) for name, value in element.attrib.items())
    seen = Counter()
    for child in element:
        seen[child.tag] += 1
        found += facts(child, f"{place}/{child.tag}[{seen[child.tag]}]")
    return found


def assert_opens_whole(path, as_xmi=None):
    """For a model in the text notation, `as_xmi` is the same model as the release saved it."""
    document = load(path)
    saved_again = ElementTree.fromstring(dumps(document.application))
    assert not facts(ElementTree.parse(as_xmi or path).getroot()) - facts(saved_again), path.name
    assert not has_errors(check(document).diagnostics), path.name


def assert_report_opens_whole(path):
    saved, opened = json.loads(path.read_text()), report.load(path)
    assert opened.sources == saved["sources"]
    for loop, entry in zip(opened.loops, saved["loops"], strict=True):
        found, worth = json.loads(json.dumps(asdict(loop))), entry.pop("worth")
        assert {field: found[field] for field in entry} == entry
        assert (found["worth"] and {field: found["worth"][field] for field in worth}) == worth


def sync_an_edit(frozen, saxpy, folder):
    """Makes the generated project's sum a difference. Returns the copies of the model and project."""
    model = shutil.copy(frozen / saxpy, folder)
    project = shutil.copytree(frozen / "generated", folder / "project")
    kernels = project / "kernels.cu"
    kernels.write_text(kernels.read_text().replace("a * x[i] + y[i]", "a * x[i] - y[i]"))
    assert main(["generate", model, "-o", str(project)]) == 1  # it would lose the edit
    assert main(["sync", model, str(project)]) == 0
    assert main(["generate", model, "-o", str(project)]) == 0
    assert main(["generate", model, "-o", str(project), "--check"]) == 0
    return folder / (frozen / saxpy).name, project
