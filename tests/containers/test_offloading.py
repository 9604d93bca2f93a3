"""The offload binaries of clang's new driver, and the place that a note gets beside them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sasswrap.containers import walk
from sasswrap.containers.image import Place
from sasswrap.errors import Error
from support import offload
from support.project import Project


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """An OpenMP object for both vendors, its section by itself, and the library, all from plain clang."""
    project = Project(tmp_path_factory.mktemp("offloading"))
    clang = offload.set_up(project)
    project.run(clang, *offload.words("OPENMP --offload-arch=sm_80,gfx90a -c o.cpp"))
    project.run(clang, *offload.words("--offload-link SHARED o.o -o libo.so"))
    project.run("objcopy", "--dump-section", ".llvm.offloading=o.bin", "o.o", "/dev/null")
    return project


def test_images_are_those_that_llvm_lists(made):
    listed = made.run(offload.CLANG.with_name("llvm-objdump"), "--offloading", "o.o").stdout.split()
    archs = [listed[number + 1] for number, word in enumerate(listed) if word == "arch"]
    for name, kinds in (("o.o", {"lto", "cubin"}), ("o.bin", {"lto", "cubin"}), ("libo.so", {"amdgpu", "cubin"})):
        images = [image for image, _ in walk.images(str(made / name))]
        assert sorted(image.arch for image in images) == sorted(archs) == ["gfx90a", "sm_80"]
        assert {image.kind for image in images} == kinds


def test_apply_to_a_linked_file(made):
    made.configure(offload.marking(made, "cubin", "amdgpu"))
    made.run("sasswrap", "apply", "libo.so", "-o", "out")
    assert (made / "out").read_bytes() == (made / "libo.so").read_bytes().replace(b"3OLD", b"3NEW")
    assert offload.marks(made / "out") == "1OLD 2OLD 3NEW"
    assert "only at the device link" in made.fails("sasswrap", "apply", "o.o", "-o", "out")


@given(st.data())
def test_any_damage_is_survived_or_refused(made, data):
    damaged = bytearray((made / "o.bin").read_bytes())
    for place, value in data.draw(st.lists(st.tuples(st.integers(4, 160), st.integers(0, 255)), max_size=4)):
        damaged[place] = value
    size = data.draw(st.just(len(damaged)) | st.integers(4, len(damaged)))
    try:
        walk.scan_buffer(bytes(damaged[:size]), Place("o.bin"), lambda image, place: None)
    except Error as error:
        assert "o.bin" in str(error)
