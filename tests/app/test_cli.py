import csv
import io
import os
import re
import shutil
import subprocess
from importlib.metadata import version
from pathlib import Path

import pytest

import calib
from calib.execution import executor
from tests.making import picture, same


def test_the_whole_job_from_the_shell(media, work, cli):
    rows = [f"{path},{path.stem}\n" for path in media.rglob("*.*")]
    (work / "truth.csv").write_text("path,group\n" + "".join(rows))
    assert cli("scan", media, "--workers", 1, "--json").json["hashed"] == 10
    assert {"path", "kind", "status", "reason", "hash"} <= cli("files", "--json").json[0].keys()
    assert sum(cli("histogram", "--json").json["counts"]) == 45
    asked = cli("label", "--truth", "truth.csv", "--seed", 3, "--json").json["asked"]
    tuning = cli("tune", "--json").json
    assert (tuning["certified"], tuning["labels"]) == (True, asked)
    pairs_at = {(row["th"], row["cutoff"]): row["pairs"] for row in tuning["curve"]}
    assert tuning["weights"] and pairs_at[tuning["th"], tuning["cutoff"]] == 4
    plain = tuning["hash_alone"]
    assert plain["meets_target"] and plain["curve"][plain["th"]]["pairs"] == 4
    config = cli("export", "--json").json["config"]
    assert Path(config) == work / "reports/media/config.toml"
    assert [pair["a"] for pair in cli("pairs", "--config", config, "--json").json].count("0.png")
    assert len(cli("pairs", "--json").json) == 4
    assert Path(cli("report", "--json").json["report"]).is_file()
    assert cli("labels", "export", "labels.csv", "--json").json["count"] == asked
    assert cli("labels", "slips", "--json").json == []
    columns = {
        "files": "hash",
        "histogram": "pairs",
        "tune": "recall",
        "pairs": "b",
        "groups": "group",
    }
    for command, column in columns.items():
        assert column in next(csv.DictReader(io.StringIO(cli(command, "--csv").out)))
        assert cli(command).out.count("\n") > 4

    assert cli("label", "--truth", "truth.csv", "--hash-only", "--json").json["asked"] == 0
    tuning = cli("tune", "--json").json
    assert (tuning["certified"], tuning["th"], tuning["cutoff"]) == (True, plain["th"], None)


@pytest.mark.parametrize(
    ("before", "command", "next_step"),
    [
        ([], "scan missing", "Check the spelling"),
        ([], "scan empty", "Give a folder that holds"),
        ([], "lab empty", "Give a folder that holds"),
        ([], "scan one/0.png", "Give the folder"),
        ([], "tune", "calib scan FOLDER"),
        ([], "scan one --recipe xhash", "Choose one of"),
        ([], "scan one --library ../x", "plain name"),
        ([], "import missing.csv", "Check the path"),
        (["scan one"], "histogram", "add more"),
        (["scan one"], "label", "add more"),
        (["scan one"], "tune", "add more"),
        (["scan ../media"], "tune", "calib label"),
        (["scan ../media"], "export", "calib label"),
        (["scan ../media"], "tune --labelled", "calib labels import"),
        (["scan ../media"], "tune --precision 95", "0.95"),
        (["scan ../media"], "pairs", "--th N"),
        (["scan ../media"], "groups --cutoff 0.5", "--th N"),
        (["scan ../media"], "review --cutoff 0.5", "--th N"),
        (["scan ../media"], "review --config missing.toml", "missing.toml"),
        (["scan ../media"], "label --recheck --truth x.csv", "Give one"),
        (["scan one"], "explore", "add more"),
        ([], "status", "calib scan FOLDER"),
        (["scan ../media"], "export --th 99", "0 to 63"),
        (["scan ../media"], "files --library other", "choose from: media"),
        (["scan ../media", "scan one"], "files", "--library NAME"),
        (
            ["scan ../media", "export --th 8", "scan ../media --recipe dhash"],
            "pairs --config reports/media/config.toml",
            "export a new config",
        ),
    ],
)
def test_bad_input_gets_one_paragraph_with_the_next_step(
    media, work, cli, before, command, next_step
):
    (work / "empty").mkdir()
    (work / "one").mkdir()
    picture(0).save(work / "one/0.png")
    for step in before:
        cli(*step.split())
    result = cli(*command.split(), status=2)
    assert result.out == "" and result.err.count("\n") == 1 and next_step in result.err


def test_without_a_threshold_tune_and_report_succeed_but_export_does_not(lib, cli):
    lib.label(oracle=lambda a, b: False)
    tuning = cli("tune", "--json").json
    assert (tuning["th"], tuning["certified"]) == (None, False)
    cli("report")
    assert tuning["advice"] in cli("export", status=2).err


def test_the_terminal_charts_fit_and_put_each_rate_where_it_belongs(lib, cli):
    lib.label(oracle=same)
    curve = lib.tune().curve
    out = cli("tune", "--verbose").out
    lines = re.findall(r"(?m)^[ *]+(\d+)  \|(.*)\|  \|(.*)\|$", out)
    assert [int(th) for th, *_ in lines][:7] == [0, 2, 4, 6, 8, 10, 12]
    for th, precision, _ in lines[:7]:
        assert precision.index("o") / 30 == pytest.approx(curve.precision[int(th)], abs=0.02)
    bars = [line for line in cli("histogram").out.splitlines() if "#" in line]
    assert max(map(len, bars)) <= 80


def test_status_names_the_next_step_at_every_stage(media, cli):
    def next_step():
        return cli("status", "--json").json["next"][0]

    lib = calib.scan(media)
    assert "`calib label`" in next_step()
    lib.label(oracle=same)
    assert "`calib export`" in next_step()
    lib.export(precision=0.9)
    assert "`calib report`" in next_step()
    lib.report()
    assert "`calib review`" in next_step()
    assert lib.status().kinds[0].config == "current"
    assert calib.load_config(lib.config_path).certified
    assert re.search(r"Config +current: phash.*, certified", cli("status", "-v").out)
    picture(5).reduce(2).save(media / "small/5.jpg")
    calib.scan(media)
    assert "`calib label --precision 0.9` tops" in next_step()
    assert lib.status().kinds[0].config == "outdated"
    lib.config_path.write_text("not a config")
    assert "config.toml" in cli("status").err


def test_status_notices_a_changed_answer_and_accepts_any_target(media, cli):
    lib = calib.scan(media)
    lib.label(oracle=same)
    for target in ({"recall": 0.5}, {"precision": 0.9}):
        lib.export(**target)
        assert lib.status(**target).kinds[0].next is None
    Path("labels.csv").write_text("a,b,label\n0.png,small/0.jpg,different\n")
    cli("labels", "import", "labels.csv")
    assert lib.status(precision=0.9).kinds[0].config == "refuted"


def test_status_covers_both_kinds_and_a_library_too_small_to_calibrate(media, clips, work):
    picture(0).save(work / "only.png")
    assert "Add more files" in calib.scan(work).status().next[0]
    lib = calib.scan(shutil.copytree(clips, media, dirs_exist_ok=True))
    lib.label(oracle=same)
    pictures, videos = lib.status().next
    assert "`calib export`" in pictures and "`calib label --kind video`" in videos


@pytest.mark.slow
def test_the_demo_marks_its_answers_everywhere(work, cli):
    result = cli("demo", "--json").json
    lib = calib.open()
    config = calib.load_config(result["config"])
    assert len(lib.files()) > 300 and config.image.certified and config.video.certified
    assert "Videos: similarity matrix" in Path(result["report"]).read_text()
    assert cli("check", result["baseline"], "--json").json["passed"]
    oracle = lib.truth(calib.sample_library().truth)
    pairs = lib.pairs()
    assert sum(map(oracle, pairs.a, pairs.b)) >= 0.95 * len(pairs)
    lib.export_labels("labels.csv")
    texts = [Path(name).read_text() for name in (result["config"], result["report"], "labels.csv")]
    for text in (*texts, cli("demo").out, cli("tune").out, cli("tune", "--json").out):
        assert "known by construction" in text


@pytest.mark.parametrize("form", [[], ["--csv"], ["--json"]])
def test_a_long_table_is_printed_in_parts_that_join_up(lib, cli, monkeypatch, form):
    monkeypatch.setattr("calib.app.cli.output._MOST_ALIGNED", 7)
    whole = cli("pairs", "--th", 12, *form).out
    monkeypatch.setattr("calib.app.cli.output._ROWS_AT_A_TIME", 7)
    assert cli("pairs", "--th", 12, *form).out == whole and whole.count(".a") > 400


def test_the_version_and_the_help_by_step(cli):
    assert cli("--version").out == f"calib {version('phash-calib')}\n"
    said = cli("--help").out
    words = "Make a library", " scan ", "Find the threshold", " label ", "Use it", " groups "
    assert sorted(words, key=said.index) == list(words)


def test_the_shell_completes_commands_and_options(command):
    def completed(line):
        asking = {"COMP_WORDS": line, "COMP_CWORD": str(line.count(" "))}
        environment = os.environ | asking | {"_CALIB_COMPLETE": "complete_bash"}
        return subprocess.check_output(command, env=environment, text=True).split()

    assert completed("calib hist") == ["histogram"]
    assert completed("calib tune --prec") == ["--precision"]


def test_a_name_in_a_table_is_printed_as_it_is(media, cli):
    (media / "0.png").rename(media / "[red]写真 :smile:.png")
    calib.scan(media)
    assert "\n[red]写真 :smile:.png  image" in cli("files").out


def test_workers_hold_for_every_command_that_reads_files(media, cli, monkeypatch):
    real = executor.run_isolated
    asked = []

    def watched(*given, **options):
        asked.append(options["workers"])
        return real(*given, **options)

    monkeypatch.setattr(executor, "run_isolated", watched)
    for arguments in (
        ["scan", media],
        ["recipes", "--recipe", "ahash"],
        ["second-opinion", "--recipe", "dhash"],
        ["robustness", "--sample", 1],
        ["matrix", media / "0.png", media / "1.png", "--save", "b.toml"],
        ["check", "b.toml"],
    ):
        asked.clear()
        cli(*arguments, "--workers", 1)
        assert asked == [1], arguments


def test_tune_leads_with_the_answer_and_keeps_the_rest_for_verbose(clips, cli):
    lib = calib.scan(clips)
    lib.label(oracle=same)
    short, long = (cli("tune", *more).out.splitlines() for more in ([], ["--verbose"]))
    assert short[0] == long[0] == str(lib.tune().lead) and len(short) <= 10 < 50 < len(long)
    assert (short.count(lib.tune().headline), long.count(lib.tune().headline)) == (0, 1)


def test_suggested_commands_name_the_library_where_there_are_several(lib, media, cli):
    def suggested(*arguments, status=0):
        said = cli(*arguments, status=status)
        return re.findall(r"`calib ([^`]*)`", said.out + said.err)

    assert suggested("status") and "--library" not in str(suggested("status"))
    other = calib.scan(media, store="data/my photos.sqlite")
    named = "--library", "my photos"
    found = suggested("tune", *named, status=2) + suggested("pairs", *named, status=2)
    other.label(oracle=same)
    found += suggested("tune", *named, "--json") + suggested("status", *named)
    found += suggested("groups", *named, "--th", 8)
    assert len(found) > 5 and all(words.endswith(" --library 'my photos'") for words in found)
    replies = []
    other.label().receive({"id": 1, "name": "state", "args": []}, replies.append)
    assert replies[0]["result"]["command"] == "`calib tune --library 'my photos'`"
