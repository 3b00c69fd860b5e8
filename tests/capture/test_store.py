import pytest

from ptxstress.capture.store import Store
from ptxstress.model.errors import UsageError

KERNEL = 'define void @"kernel"()\n{\n  ret void\n}\n'
VERSION_ONLY = 'target triple = "nvptx64-nvidia-cuda"\n!nvvmir.version = !{!0}\n!0 = !{i32 2}\n'


@pytest.mark.parametrize("modules", [[], [VERSION_ONLY], ["BC\xc0\xde\n" + KERNEL]])
def test_a_compile_with_no_kernel_leaves_no_file(tmp_path, modules):
    Store(tmp_path).add(modules)
    assert list(tmp_path.iterdir()) == []


def test_an_earlier_file_is_never_overwritten(tmp_path):
    first = Store(tmp_path)
    first.add([KERNEL])
    first.saved[0].write_text("edited")
    second = Store(tmp_path)
    second.add([KERNEL])
    second.add([KERNEL])
    assert (second.saved, second.already_there) == ([], first.saved)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["edited"]


def test_a_folder_that_vanishes_is_reported(tmp_path):
    store = Store(tmp_path / "kernels")
    store.folder.rmdir()
    with pytest.raises(UsageError, match=r"Cannot write to .*kernels"):
        store.add([KERNEL])
