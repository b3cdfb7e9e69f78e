import pytest
import tomli
from support import models
from support.command import dims64, python

from dims64.profile.file.reading import load_profiles

LOG = "batch_size,sequence_length\n1,8\n1,10\n1,12\n1,600\n1,200\n1,256\n1,512\n"


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "log.csv").write_text(LOG)
    return lambda *words: dims64("suggest", models.minilm(), "log.csv", *words)


@pytest.mark.network
def test_the_report_and_the_file(run):
    result = run("--count", 2)
    assert result.status == 0
    for line in (
        "7 requests; 6 can run, with 6 distinct shapes",
        "1 cannot run: sequence_length must be at most 512",
        "  line 5: batch_size=1, sequence_length=600",
        "traffic-0: batch_size=1  sequence_length=8:10:12  (3 requests)",
        "traffic-1: batch_size=1  sequence_length=13:256:512  (3 requests)",
        "2 profiles: coverage 100%, cost 52.67 (the least possible)",
        "1 profile: coverage 100%, cost 156.33",
    ):
        assert line in result.out.splitlines()
    assert dims64("check", models.minilm(), "--profiles", "profiles.toml").status == 0


@pytest.mark.parametrize("share", ["0.8", "80%", "0,8"])
@pytest.mark.network
def test_json_with_a_share_and_a_given_range(run, share):
    found = run("--coverage", share, "--count=1", "--dim", "batch_size=1:4:8", "--json").json
    assert found["profiles"][0]["axes"] == {
        "batch_size": {"min": 1, "opt": 4, "max": 8},
        "sequence_length": {"min": 8, "opt": 12, "max": 256},
    }
    assert (found["coverage"], found["refused"][0]["lines"]) == (5 / 6, [5])
    assert load_profiles(found["path"])[0].axes["sequence_length"] == (8, 12, 256)


@pytest.mark.network
def test_standard_output_is_only_the_file(run, tmp_path):
    main = "import sys, dims64.cli; sys.exit(dims64.cli.main())"
    result = python(main, "suggest", models.minilm(), "log.csv", "-o", "-")
    assert len(tomli.loads(result.out)["profile"]) == 3
    assert "coverage 100%" in result.err
    assert not (tmp_path / "profiles.toml").exists()


@pytest.mark.network
def test_nothing_is_overwritten_unasked(run, tmp_path):
    (tmp_path / "profiles.toml").write_text("mine")
    assert run().status == 2
    assert run("-o", "log.csv", "--overwrite").status == 2
    assert [(tmp_path / n).read_text() for n in ("profiles.toml", "log.csv")] == ["mine", LOG]
    assert run("--overwrite").status == 0
    assert len(load_profiles("profiles.toml")) == 3


@pytest.mark.parametrize(
    "words", [["--count=0"], ["--coverage=99"], ["--coverage=nan"], ["-o", "-", "--json"]]
)
@pytest.mark.network
def test_wrong_usage_exits_2(run, words):
    assert run(*words).status == 2


@pytest.mark.parametrize(("log", "status"), [("", 2), ("batch_size,sequence_length\n1,513", 1)])
@pytest.mark.network
def test_a_useless_log_writes_nothing(run, tmp_path, log, status):
    (tmp_path / "log.csv").write_text(log)
    assert run().status == status
    assert [path.name for path in tmp_path.iterdir()] == ["log.csv"]
