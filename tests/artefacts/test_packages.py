"""The debs and rpms, installed by real dpkg and rpm in the lab, and the tarball."""

import os
import shutil
from pathlib import Path

import pytest

from support import guest, packages
from support.execd import Execd
from support.guest import sh
from support.lab import run_in_lab
from support.paths import CHECKOUT

RELEASES = {"1.0.0": "c12f6a8", "1.1.0": "e47a77f"}


def debs_of(commit, scratch):
    """They are kept with the release's builds, so that a second run compiles nothing."""
    kept = Path(os.environ["RELEASE_BUILD_DIR"], commit)
    if not kept.exists():
        shutil.rmtree(f"{kept}.new", ignore_errors=True)
        share(Path(f"{kept}.new"), build_debs(commit, scratch / "source", scratch / "build"))
        os.rename(f"{kept}.new", kept)
    return sorted(kept.iterdir())


def build_debs(commit, source, build):
    sh("git", "clone", "--quiet", CHECKOUT, source)
    sh("git", "-C", source, "checkout", "--quiet", commit)
    sh("cmake", "-S", source, "-B", build, "-G", "Ninja", "-DBUILD_TESTING=OFF",
       "-DCMAKE_CXX_COMPILER=clang++", "-DCMAKE_BUILD_TYPE=None", "-DCMAKE_UNITY_BUILD=ON",
       "-DCMAKE_UNITY_BUILD_BATCH_SIZE=0")
    sh("cmake", "--build", build)
    sh("cpack", "--config", build / "CPackConfig.cmake")
    return build.glob("*.deb")


def share(out, paths):
    out.mkdir(exist_ok=True)
    return [os.path.basename(shutil.copy(path, out)) for path in paths]


def upgrade_collect_and_purge(old, new, installed, old_version, version):
    packages.make_system_writable(installed)
    packages.dpkg("--install", *(f"{guest.OUT}/{name}" for name in old))
    assert sh("/usr/bin/rdmastat", "--version").strip() == f"rdmastat {old_version}"
    before = packages.files_below("/tmp/upper/usr")
    shutil.copy("/usr/share/rdmastat/collectd/rdma.conf", "/tmp/old.conf")

    packages.dpkg("--refuse-downgrade", "--install", *(f"{guest.OUT}/{name}" for name in new))
    assert sh("/usr/bin/rdmastat", "--version").strip() == f"rdmastat {version}"
    gone = before - packages.files_below("/tmp/upper/usr")
    assert {path for path in gone if "share/doc/" not in str(path)} == set()
    packages.collect_from_installed(config="/tmp/old.conf")

    packages.dpkg("--purge", "collectd-rdma")
    assert os.listdir(packages.STATE)
    packages.dpkg("--purge", "rdmastat")
    assert not os.path.exists(packages.STATE) and packages.files_below("/tmp/upper/usr") == set()


@pytest.mark.lab
@pytest.mark.parametrize("old_version", RELEASES)
def test_the_debs_upgrade_those_of_each_release_and_collect(release, old_version, influx, tmp_path):
    old = debs_of(RELEASES[old_version], tmp_path)
    out, new = tmp_path / "out", list(release.directory.glob("*_amd64.deb"))
    run_in_lab(upgrade_collect_and_purge,
               {"old": share(out, old), "new": share(out, new), "version": release.version,
                "old_version": old_version, "installed": packages.dependencies_of(*old, *new)},
               out=out)
    packages.assert_stored(influx, out, 1234)


def install_collect_and_erase(rpms):
    packages.make_system_writable()
    rpm = ["rpm", "--dbpath", "/tmp/rpm", "--nodeps"]  # no rpm provides glibc or collectd here
    sh(*rpm, "--install", *(f"{guest.OUT}/{name}" for name in rpms))
    assert sh(*rpm, "--verify", "--all") == ""
    packages.collect_from_installed(plugin_dir="/usr/lib64/collectd")
    assert "mlx5_0" in sh("/usr/bin/rdmastat", "ports", "--timeout", "60s")
    sh(*rpm, "--erase", "rdmastat", "collectd-rdma")
    assert packages.files_below("/tmp/upper/usr") == set()


@pytest.mark.lab
def test_the_rpms_install_and_collect(release, influx, tmp_path):
    out = tmp_path / "out"
    run_in_lab(install_collect_and_erase,
               {"rpms": share(out, release.directory.glob("*.x86_64.rpm"))}, out=out)
    packages.assert_stored(influx, out, 1234)


def collect_in_an_empty_root(tarball):
    os.makedirs("/tmp/root")
    sh("tar", "-xf", f"{guest.OUT}/{tarball}", "-C", "/tmp/root", "--strip-components=1")
    for name in ("sys", "proc"):
        os.mkdir(f"/tmp/root/{name}")
        sh("mount", "--bind", f"/{name}", f"/tmp/root/{name}")
    guest.add("mlx5_0", profile="mlx5")
    guest.set("mlx5_0", hw_counters={"np_cnp_sent": 1234})
    with Execd("--timeout", "60s", "--state-dir", "off", binary="/bin/rdmastat",
               wrapper=["/usr/sbin/chroot", "/tmp/root"]) as running:
        assert running.collect().get("rdma_port", "cnp_sent") == 1234
        assert running.problems() == []


@pytest.mark.lab
def test_the_tarball_collects_with_no_other_file_on_the_system(release, tmp_path):
    [tarball] = share(tmp_path, release.directory.glob("*-amd64.tar.gz"))
    run_in_lab(collect_in_an_empty_root, {"tarball": tarball}, out=tmp_path)
