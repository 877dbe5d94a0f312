"""Accounting files as they are found, and the forms of the report."""

import bz2
import csv
import gzip

import pytest

from grid.asking import Report, config, rfc3339, run_report
from grid.dumps import HEALTHY, write_dumps
from grid.records import DAY, HEADER, NOW, Job, write_accounting

SETTINGS = ["--at", rfc3339(NOW), "--half-life", "7d", "--weights", "cpu=1,mem=1,io=0"]


@pytest.fixture
def file(tmp_path):
    return tmp_path / "accounting"


def write_gzip(file, *jobs):
    """One gzip member a job, as appending to an archive leaves it."""
    file.write_bytes(b"".join(gzip.compress(job.classic().encode()) for job in jobs))
    return file


def test_flavours_mixed_in_one_file_read_alike(file):
    def job(user):
        return Job(user, cpu=60, mem=30, io=10, seconds=2 * DAY, slots=2, project="genomics")

    lines = [job("sge").classic(), job("univa").univa(), HEADER, job("ocs").json_line()]
    write_accounting(file, *lines, job("newer-ocs").json_line("eusage"))

    weights = "cpu=1,mem=2,io=3,wallclock=4"
    options = ["-l", "by in (user,project)"]
    report = Report.of(file, at=NOW, half_life="1d", weights=weights, options=options)

    rows = {row.pop("user"): row for row in report["rows"]}
    assert rows["sge"]["raw_usage"] == pytest.approx((60 + 60 + 30 + 4 * 4 * DAY) / 10)
    assert rows == dict.fromkeys(["sge", "univa", "ocs", "newer-ocs"], rows["sge"])


def test_rotated_files_come_with_the_config_but_not_with_the_flag(file, new_adapter, tmp_path):
    write_accounting(file, Job(cpu=1))
    write_accounting(tmp_path / "accounting.0", Job(cpu=10))
    archive = write_gzip(tmp_path / "accounting.1.gz", Job(cpu=100), Job(cpu=1000))
    write_accounting(tmp_path / "accounting.bak", Job(cpu=10000))
    dumps = write_dumps(tmp_path / "dumps", HEALTHY)
    adapter = new_adapter(config(directory=dumps, accounting=[str(file)]))

    configured = Report("--config", adapter.config, "--at", rfc3339(NOW))

    assert configured.column("cpu") == {"alice": 1111}
    assert Report.of(file, at=NOW).column("cpu") == {"alice": 1}
    assert Report.of(file, archive, at=NOW).column("cpu") == {"alice": 1101}


def test_a_rotated_file_that_cannot_be_unpacked_is_named(file, reading, tmp_path):
    write_accounting(file, Job())
    (tmp_path / "accounting.1.bz2").write_bytes(bz2.compress(file.read_bytes()))

    result = run_report("--config", reading(HEALTHY, accounting=[str(file)]).config, *SETTINGS)

    assert "accounting.1.bz2" in result.stdout + result.stderr


def test_a_file_named_twice_counts_once(file):
    write_accounting(file, Job())

    assert Report.of(file, file, at=NOW).column("cpu") == {"alice": 100}


def test_an_archive_with_no_number_is_a_rotated_file(file, reading, tmp_path):
    write_accounting(file, Job("bob"))
    write_gzip(tmp_path / "accounting.gz", Job("alice"))

    report = Report("--config", reading(HEALTHY, accounting=[str(file)]).config, *SETTINGS)

    assert report.column("share") == {"alice": 50, "bob": 50}


# The hours in which each file's jobs ended.
OVERLAPS = {
    "a dated copy": [range(10), range(6)],
    "a whole copy": [range(10), range(10)],
    "a chain": [range(6, 10), range(3, 8), range(5)],
    "two parts of a third": [range(7, 9), range(10), range(2, 4)],
}


@pytest.mark.parametrize("kind", OVERLAPS)
def test_a_record_in_several_files_counts_once(file, reading, tmp_path, kind):
    def jobs(hours):
        return [Job(cpu=2**hour, number=hour + 1, end=NOW - DAY + 3600 * hour) for hour in hours]

    current, *rotated = OVERLAPS[kind]
    write_accounting(file, *jobs(current))
    for number, hours in enumerate(rotated):
        write_gzip(tmp_path / f"accounting.{number}.gz", *jobs(hours))

    report = Report("--config", reading(HEALTHY, accounting=[str(file)]).config, *SETTINGS)

    assert (report.column("cpu"), report["jobs"]) == ({"alice": 2**10 - 1}, 10)
    assert f"overlap by {sum(map(len, OVERLAPS[kind])) - 10} records" in report.notes


def test_a_copy_that_ends_within_a_record_counts_it_once(file, tmp_path):
    copy = write_accounting(tmp_path / "copy", Job("alice").classic()[:-12])
    write_accounting(file, Job("alice"), Job("bob", number=2))

    assert Report.of(copy, file, at=NOW).column("share") == {"alice": 50, "bob": 50}


def test_an_overlap_may_hold_a_job_that_was_reported_days_late(file, tmp_path):
    shared = [Job(cpu=10, number=2), Job(cpu=100, number=3, end=NOW - 9 * DAY)]
    old = write_accounting(tmp_path / "old", Job(cpu=1, end=NOW - 5 * DAY), *shared)
    write_accounting(file, *shared, Job(cpu=1000, number=4))

    assert Report.of(file, old, at=NOW).column("cpu") == {"alice": 1111}


def test_a_cut_off_archive_is_an_error(tmp_path):
    archive = write_gzip(tmp_path / "accounting.0.gz", Job(), Job())
    archive.write_bytes(archive.read_bytes()[:-30])

    result = run_report("--accounting", archive, *SETTINGS)

    assert result.returncode == 1
    assert archive.name in result.stderr


@pytest.mark.parametrize("form", [Job.classic, Job.univa])
def test_a_parallel_jobs_slots_count_once_despite_colons_in_its_category(file, form):
    common = {"seconds": 10, "slots": 3, "category": "-l tag=a:b:c -pe mpi 3"}
    tasks = [Job(cpu=5, pe_task=task, **common) for task in ["1.node1", "2.node1", "NONE"]]
    write_accounting(file, *map(form, tasks))

    report = Report.of(file, at=NOW, weights="wallclock=1")

    assert report.column("cpu") == {"alice": 15}
    assert report.column("raw_usage") == {"alice": 30}


def test_a_job_that_never_started_is_no_bad_line_and_a_killed_one_counts(file):
    never_started = Job(cpu=0, end=0, failed=26)
    write_accounting(file, never_started, never_started.json_line(), Job(failed=100))

    report = Report.of(file, at=NOW)

    assert (report.column("raw_usage"), report["skipped_lines"]) == ({"alice": 100}, 0)


BAD_LINES = {
    "cut off": Job().classic()[:90] + "\n",
    "cut-off JSON": Job().json_line()[:90] + "\n",
    "other JSON": '{"owner": 5, "usage": []}\n',
    "zeros after a crash": "\0" * 5000 + "\n",
    "longer than any buffer": "x" * 5_000_000 + "\n",
    "not a number": Job(cpu=float("nan")).classic(),
    "infinite": Job(cpu=float("inf")).classic(),
    "negative": Job(cpu=-5).classic(),
}


@pytest.mark.parametrize("kind", BAD_LINES)
def test_a_bad_line_is_skipped_and_counted(file, kind):
    report = Report.of(write_accounting(file, Job(), BAD_LINES[kind], Job()), at=NOW)

    assert (report.column("raw_usage"), report["skipped_lines"]) == ({"alice": 200}, 1)


@pytest.mark.parametrize("form", [Job.classic, Job.univa, Job.json_line])
def test_wherever_a_record_is_cut_nobody_gets_the_fields_of_the_next(file, form):
    """After a crash or a full disk, qmaster goes on writing in the middle of the line."""

    def cut_at(byte):
        # Each cut has its own users, so that one report judges all.
        cut = form(Job(f"a{byte:03}", cpu=70, mem=5, io=3, seconds=10, project="genomics"))
        return cut[:byte] + form(Job(f"b{byte:03}", cpu=300, mem=20, io=9, seconds=40, number=2))

    cuts = range(1, len(cut_at(999)) - len(cut_at(0)))
    write_accounting(file, Job("carol"), *map(cut_at, cuts))

    report = Report.of(file, at=NOW, options=["-l", "by in (user,project)", "--last", "2d"])

    own = {"carol": ("NONE", 100, 0, 0)}
    own |= {f"a{byte:03}": ("genomics", 70, 5, 3) for byte in cuts}
    own |= {f"b{byte:03}": ("NONE", 300, 20, 9) for byte in cuts}
    charged = {
        row["user"]: (row["project"], row["cpu"], row["mem"], row["io"]) for row in report["rows"]
    }
    assert charged == {user: own.get(user) for user in charged}
    # A cut within the first field only lengthens the next record's queue name.
    unseen = range(0) if form is Job.json_line else range(1, len("all.q:"))
    assert all(f"b{byte:03}" in charged for byte in unseen)
    assert report["skipped_lines"] == len(cuts) - len(unseen)


def test_a_record_glued_to_a_cut_one_is_recovered(file):
    write_accounting(file, Job("alice").classic()[:90], Job("bob", cpu=300))

    report = Report.of(file, at=NOW)

    assert (report.column("cpu"), report["skipped_lines"]) == ({"bob": 300}, 1)


def test_a_record_within_a_category_is_charged_to_nobody(file):
    write_accounting(file, Job("alice", category=f"-l tag={Job('bob').classic().strip()}"))

    assert Report.of(file, at=NOW).column("cpu") == {"alice": 100}


def test_no_line_is_lost_between_buffers_or_at_an_unfinished_end(file):
    jobs = [Job(cpu=1, number=number) for number in range(20_000)]

    report = Report.of(write_accounting(file, *jobs, Job(cpu=1).classic().rstrip()), at=NOW)

    assert (report.column("raw_usage"), report["skipped_lines"]) == ({"alice": 20_001}, 0)


@pytest.mark.parametrize("text", [None, "", HEADER, "root:x:0:0::/root:/bin/sh\n"])
def test_a_file_with_no_job_is_an_error(file, text):
    if text is not None:
        file.write_text(text)

    result = run_report("--accounting", file, *SETTINGS)

    assert result.returncode in (1, 2)
    assert result.stdout == ""
    assert str(file) in result.stderr


def test_by_project(file):
    write_accounting(file, Job("alice", project="genomics"), Job("bob", project="genomics"), Job())

    report = Report.of(file, at=NOW, options=["-l", "by=project"])

    assert report.column("share", by="project") == {"genomics": 67, "NONE": 33}


@pytest.fixture
def printed(file):
    write_accounting(file, Job("alice", cpu=300), "bad line\n", Job("<bob>"))

    def print_as(output):
        result = run_report("--accounting", file, *SETTINGS, "--last", "3d", "-o", output)
        assert result.returncode == 0, result.stderr
        return result

    return print_as


@pytest.mark.parametrize("output", ["table", "html"])
def test_the_report_states_its_weights_and_its_gaps(printed, output):
    result = printed(output)

    text = (result.stdout + result.stderr).lower()
    for part in ["alice", "50/50/0", "qmon", "running", "skipped"]:
        assert part in text


def test_the_page_draws_and_escapes(printed):
    page = printed("html").stdout

    assert "<svg" in page
    assert "&lt;bob&gt;" in page
    assert "<bob>" not in page


def test_csv_has_each_users_windows(printed):
    rows = list(csv.DictReader(printed("csv").stdout.splitlines()))

    assert sum(float(row["usage"]) for row in rows if row["user"] == "alice") == pytest.approx(150)
