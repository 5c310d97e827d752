import copy

from lib.data.locations import SOURCES
from lib.report.store import Bundle, read_manifest


def test_only_the_committed_inputs_write_to_the_checkout():
    entries = {"02_part_b1_bagging": read_manifest(SOURCES)["02_part_b1_bagging"]}
    assert Bundle(entries).destination() == SOURCES
    folders = set()
    for part, name in [("parameters", "seed"), ("parameters", "n_runs"), ("data", "Covid.csv")]:
        changed = copy.deepcopy(entries)
        changed["02_part_b1_bagging"][part][name] = 7
        folders.add(Bundle(changed).destination())
    assert len(folders) == 3 and {folder.parent for folder in folders} == {SOURCES / "runs"}


def test_a_rerun_replaces_its_own_files_and_no_others(tmp_path):
    def save(notebook, *files):
        Bundle({notebook: {"files": list(files)}}, dict.fromkeys(files, b"x")).save(tmp_path)

    save("01", "result/a.csv", "result/stale.csv")
    save("02", "result/b.csv")
    (tmp_path / "result/mine.csv").write_text("x")
    save("01", "result/a.csv")
    found = {path.name for path in tmp_path.rglob("*.*")}
    assert found == {"a.csv", "b.csv", "mine.csv", "manifest.json"}
    assert list(read_manifest(tmp_path)) == ["01", "02"]
