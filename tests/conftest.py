"""Fixtures and settings for every test."""

import functools
import tempfile

import pytest
from hypothesis import HealthCheck, settings

import evalsift
from support import CORPUS, SHARED

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=25, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

MARKED_BY_FIXTURE = {"corpus_store": "corpus", "browser": "browser", "ingest": "slow", "crowd": "slow"}


def pytest_addoption(parser):
    about = "fail, instead of skipping, a test with this marker"
    parser.addoption("--must-run", action="append", default=[], metavar="MARKER", help=about)


@pytest.hookimpl(tryfirst=True)  # before `-m` chooses
def pytest_collection_modifyitems(items):
    for item in items:
        for fixture in MARKED_BY_FIXTURE.keys() & item.fixturenames:
            item.add_marker(MARKED_BY_FIXTURE[fixture])
        if item.get_closest_marker("corpus") and not SHARED.is_dir():
            item.add_marker(pytest.mark.skip(reason="the corpus of real runs is not beside this checkout"))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    required = [marker for marker in item.config.getoption("must_run") if item.get_closest_marker(marker)]
    if required and report.skipped and not hasattr(report, "wasxfail"):
        report.outcome, report.longrepr = "failed", f"--must-run {required[0]}, but: {report.longrepr[2]}"
    return report


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path_factory, monkeypatch):
    """No test may find, or leave, a store or an evalsift.toml in the checkout."""
    monkeypatch.chdir(tmp_path_factory.mktemp("cwd"))
    monkeypatch.delenv("COLUMNS", raising=False)  # xdist sets it, and output would wrap


@pytest.fixture
def leaves_nothing_unpacked(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("scratch")
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    yield
    assert list(folder.glob("evalsift-unpacked-*")) == []


@pytest.fixture
def ingest(tmp_path_factory):
    """`evalsift.ingest` into one new store per test."""
    return functools.partial(evalsift.ingest, store=tmp_path_factory.mktemp("store"))


@pytest.fixture(scope="session")
def corpus_store(tmp_path_factory):
    """The store of a folder of the corpus, such as "harbor". It is built once and shared, so do not change it."""

    @functools.cache
    def build(folder, **options):
        return evalsift.ingest(CORPUS / folder, tmp_path_factory.mktemp("corpus"), **options)

    return build


@pytest.fixture(scope="session", autouse=True)
def _with_a_cache_of_its_own(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield
