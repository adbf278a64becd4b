"""When the background jobs run."""

from concurrent.futures import Future
from datetime import UTC, datetime, timedelta

from delphi.worker import Job
from delphi.workflow.ops.activity import activity_marker
from delphi.workflow.privacy.erasure import erase_person

START = datetime(2027, 3, 1, tzinfo=UTC)


class Threads:
    """An executor whose runs end when the test says."""

    def __init__(self):
        self.runs = []

    def submit(self, *_):
        self.runs.append(Future())
        return self.runs[-1]


def starts(polls, *, at_once=1, ends=lambda second: True):
    """List the seconds at which a job starts. `ends` gives its latest run's outcome, if it has ended."""
    job, threads, started = Job("Job", lambda: None, idle_seconds=4, at_once=at_once), Threads(), []
    for second, marker in polls:
        if threads.runs and not threads.runs[-1].done() and ends(second) is not None:
            threads.runs[-1].set_result(ends(second))
        job.start_if_due(threads, marker, START + timedelta(seconds=second))
        if len(threads.runs) > len(started):
            started.append(second)
    return started


def test_an_idle_job_runs_at_its_interval_and_at_once_after_activity():
    assert starts(enumerate("aaaaaabbbbb")) == [0, 4, 6, 10]


def test_activity_during_a_run_is_not_missed():
    assert starts(enumerate("abbb"), ends=lambda second: second >= 2 or None) == [0, 2]


def test_a_failed_job_is_tried_again_at_the_next_poll():
    assert starts(enumerate("aaaaa"), ends=lambda second: second >= 3) == [0, 1, 2]


def test_a_stuck_run_is_overtaken_up_to_the_limit():
    assert starts(enumerate("aaaaaa"), at_once=3, ends=lambda second: None) == [0, 1, 2]


def test_setting_the_clock_back_delays_no_job():
    assert starts([(0, "a"), (-3600, "a"), (-3599, "a")]) == [0, -3600]


def test_a_new_study_and_a_rounds_times_count_as_activity_and_mere_time_does_not(installation):
    empty = activity_marker(installation.site)
    round, second = installation.create().round(1), timedelta(seconds=1)
    markers = []
    for installation.now in (round.opens - second, round.opens, round.closes - second, round.closes):
        markers.append(activity_marker(installation.site))
    before, opening, ending, closing = markers
    assert empty != before != opening == ending != closing


def test_a_save_is_a_step_and_an_erasure_is_an_event(installation):
    expert = installation.create().open(1).expert(0)
    before = activity_marker(installation.site)
    expert.submit({"pain.rating": "7"})
    saved = activity_marker(installation.site)
    assert saved.steps != before.steps and saved.events == before.events
    erase_person(installation.site, installation.study, 1, by="lead", now=installation.now)
    assert activity_marker(installation.site).events != saved.events
