import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ppo import InputError
from ppo.storage import archive
from ppo.storage.archive import DamagedError, load_archive, save_archive

STATE = {"a": [np.arange(40.0), {"b": None}], "n": 2**70, "x": 0.1}


@given(st.data())
def test_a_changed_byte_is_noticed_or_harmless(tmp_path_factory, data):
    path = tmp_path_factory.mktemp("any") / "a.npz"
    save_archive(path, "policy", STATE)
    content = bytearray(path.read_bytes())
    position = data.draw(st.integers(0, len(content) - 1))
    flipped_bits = data.draw(st.integers(1, 255))
    content[position] ^= flipped_bits
    path.write_bytes(content)
    try:
        np.testing.assert_equal(load_archive(path, "policy"), STATE)
    except DamagedError as error:
        assert str(path) in str(error)


def test_a_newer_format_is_refused_by_name(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setitem(archive.VERSIONS, "checkpoint", 9)
        save_archive(tmp_path / "a.npz", "checkpoint", STATE)
    with pytest.raises(InputError, match=r"checkpoint format version 9.*Upgrade") as raised:
        load_archive(tmp_path / "a.npz", "checkpoint")
    assert not isinstance(raised.value, DamagedError)


def test_pickles_are_neither_written_nor_read(tmp_path):
    save_archive(tmp_path / "a.npz", "policy", STATE)
    with pytest.raises(ValueError, match="pickle"):
        save_archive(tmp_path / "a.npz", "policy", {"a": np.array([object()])})
    assert [path.name for path in tmp_path.iterdir()] == ["a.npz"]
    np.testing.assert_equal(load_archive(tmp_path / "a.npz", "policy"), STATE)
    np.savez(tmp_path / "a.npz", header=np.array([object()]))
    with pytest.raises(DamagedError, match="pickle"):
        load_archive(tmp_path / "a.npz", "policy")
