import shutil

import psutil
import pytest

from sympatry.core.errors import InputError
from sympatry.core.machine import Scratch


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    return tmp_path


def test_many_scratch_folders_hold_one_file_open_and_each_goes_alone(temporary):
    # macOS lets a process open 256 files, and every result that a user keeps has several folders.
    folders = [Scratch() for _ in range(300)]
    assert sum(str(temporary) in file.path for file in psutil.Process().open_files()) == 1
    last, paths = folders[-1], [folder.path for folder in folders]
    del folders
    assert [path for path in paths if path.exists()] == [last.path]
    last.close()
    assert not list(temporary.iterdir())


def test_a_new_folder_is_made_after_the_system_emptied_the_temporary_one(temporary):
    earlier = Scratch()
    shutil.rmtree(earlier.path.parent)
    later = Scratch()
    del earlier
    assert later.path.is_dir()


def test_a_temporary_folder_that_cannot_be_written_gets_a_message(temporary):
    temporary.rmdir()
    with pytest.raises(InputError, match="TMPDIR"):
        Scratch()
