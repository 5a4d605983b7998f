from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ppo import InputError
from ppo.storage.log_reader import read_log
from ppo.storage.logs import Log


@pytest.fixture
def notes():
    return []


@pytest.fixture
def log(tmp_path, notes):
    """A log with the column x and one row, whose lines for the user go to `notes`."""
    (tmp_path / "checkpoints").mkdir()
    log = Log(tmp_path, "a.csv", ["x"], notes.append)
    log.restore(None)
    log.append(0, [{"x": 0.125}])
    return log


@pytest.mark.parametrize("while_stopped", [False, True])
def test_a_log_saved_from_a_spreadsheet_is_kept_aside_and_written_again(log, notes, while_stopped):
    position = log.snapshot()
    log.public.write_bytes(b";x\r\n0;0,13\r\n")
    if while_stopped:
        log.restore(position)
    log.append(1, [{"x": 2.5}])
    assert log.public.read_text() == ",x\n0,0.125\n1,2.5\n"
    assert log.public.with_name("a.edited-1.csv").read_bytes() == b";x\r\n0;0,13\r\n"
    assert len(notes) == 1


def test_a_locked_log_catches_up(log, notes, monkeypatch):
    def locked(original):
        def refuse(path, *arguments, **options):
            if log.public in (path, *arguments):
                raise PermissionError(13, "used by another process")
            return original(path, *arguments, **options)

        return refuse

    with monkeypatch.context() as patch:  # As Windows does to a file that a spreadsheet has open.
        patch.setattr(Path, "open", locked(Path.open))
        patch.setattr(Path, "replace", locked(Path.replace))
        log.append(1, [{"x": 1}])
        log.append(2, [{"x": None}])
    assert log.public.read_text() == ",x\n0,0.125\n"
    log.sync()
    assert log.public.read_text() == ",x\n0,0.125\n1,1\n2,\n"
    assert len(notes) == 1


@pytest.mark.parametrize("lost", ["public", "master"])
def test_either_copy_restores_the_other(log, notes, lost):
    position = log.snapshot()
    log.append(1, [{"x": 1}])
    getattr(log, lost).unlink()
    log.restore(position)
    assert log.public.read_text() == log.master.read_text() == ",x\n0,0.125\n"


def test_with_both_copies_spoilt_the_log_starts_again_and_says_so(log, notes):
    position = log.snapshot()
    log.close()
    log.master.unlink()
    log.public.write_text(",x\n0,0.13\n")
    log.restore(position)
    assert log.public.read_text() == ",x\n"
    assert log.public.with_name("a.earlier-1.csv").read_text() == ",x\n0,0.13\n"
    assert "starts again" in notes[0]


def test_a_new_column_leaves_old_rows_empty_and_an_earlier_place_can_still_be_restored(log, notes):
    narrow = log.snapshot()
    log.append(1, [{"y": 7, "x": 1}])
    wide = log.snapshot()
    log.append(2, [{"x": 2}])
    assert log.public.read_text() == ",x,y\n0,0.125,\n1,1,7\n2,2,\n"
    log.restore(wide)
    assert log.public.read_text() == ",x,y\n0,0.125,\n1,1,7\n"
    log.restore(narrow)
    log.append(1, [{"x": 3}])
    assert log.public.read_text() == ",x\n0,0.125\n1,3\n"
    assert notes == []


def read(folder, content):
    """The actor losses in a log with this content."""
    (folder / "a.csv").write_bytes(content.encode() if isinstance(content, str) else content)
    return read_log(folder / "a.csv", ["actor loss"], ["steps"])["actor loss"].tolist()


@pytest.mark.parametrize(
    "content",
    [
        ",actor loss,steps\n0,-1.5,10\n1,2e-05,20\n2,3",
        "sep=;\r\n;Actor Loss;steps\r\n0;-1,5;10\r\n1;2,00E-05;20\r\n;;\r\n".encode("utf-8-sig"),
        "\tactor_loss\n0\t-1.5\n1\t0.00002".encode("utf-16"),
    ],
)
def test_a_log_reads_the_same_however_it_was_saved(tmp_path, content):
    assert read(tmp_path, content) == [-1.5, 2e-5]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (";actor loss;steps\n0;1,5;4.096\n", 'line 2: "4.096" is ambiguous'),
        (",actor loss\n0,1,5\n", "line 2 has 3 cells"),
        (',actor loss\n0,"1,500"\n', 'line 2: "1,500" is not a number'),
        (",other\n0,1\n", "no heading 'actor loss'"),
    ],
)
def test_an_ambiguous_log_is_refused(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)


@given(st.lists(st.floats(allow_nan=False), max_size=5), st.booleans())
def test_numbers_read_back_exactly(tmp_path_factory, values, european):
    text = ",actor loss\n" + "".join(f"{index},{value}\n" for index, value in enumerate(values))
    text = text.replace(",", ";").replace(".", ",") if european else text
    assert read(tmp_path_factory.mktemp("any"), text) == values


def test_a_restore_that_is_cut_short_is_not_taken_for_an_edit(log, notes, monkeypatch):
    def write_once(path, content):
        path.write_bytes(content)
        raise KeyboardInterrupt

    position = log.snapshot()
    log.append(1, [{"x": 2}])
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("ppo.storage.logs.write_whole", write_once)
        log.restore(position)
    log.restore(position)
    assert log.public.read_text() == ",x\n0,0.125\n"
    assert notes == []
