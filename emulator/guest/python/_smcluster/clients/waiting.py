"""Turns the SDKs' sleeps between polls into waits for news of the job.

Only the SDKs' own modules get another `time`, so the user's sleeps and clocks stay as they are.
"""

from __future__ import annotations

import functools
import json
import math
import sys
import threading
import time
from typing import Any, Callable

from _smcluster.clients import endpoint

BRIEFLY = 0.02


class Interest(threading.local):
    job = ""  # The last that this thread named.
    seen = ""  # Its state when this thread last woke.

    def __init__(self) -> None:
        self.operations: list[str] = []  # Since then.


interest = Interest()


def note_request(operation: str, request: Any) -> None:
    interest.operations = [*interest.operations[-8:], operation]
    if operation not in ("CreateTrainingJob", "DescribeTrainingJob") or not request.data:
        return
    job = json.loads(request.data).get("TrainingJobName", "")
    if job != interest.job:
        interest.job, interest.seen = job, ""


@functools.lru_cache(maxsize=None)
def connections() -> Any:
    from botocore.httpsession import URLLib3Session

    return URLLib3Session()


def wait_for_news(about: str, seconds: float) -> None:
    from botocore.awsrequest import AWSRequest

    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        question = {
            "TrainingJobName": interest.job,
            "About": about,
            "Seen": "" if about == "end" else interest.seen,
            "Seconds": deadline - time.monotonic(),
        }
        target = {"X-Amz-Target": "SageMaker.WaitForNews"}
        request = AWSRequest("POST", f"http://{endpoint.address()}/", target, json.dumps(question))
        endpoint.sign(request, "sagemaker", "us-east-1")
        answer = json.loads(connections().send(request.prepare()).content)
        interest.seen = answer.get("State", "")
        # The SDK's next request will meet any error too, and report it in its own way.
        if answer.get("IsNews", True):
            return


def sleep_between_polls(seconds: float) -> None:
    operations, interest.operations = interest.operations, []
    if not interest.job or not operations:
        time.sleep(min(seconds, BRIEFLY))  # It sleeps before it has asked anything.
        return
    reads_logs = "GetLogEvents" in operations or "DescribeLogStreams" in operations
    wait_for_news("logs" if reads_logs else "status", seconds)


def sleep_in_waiter(seconds: float) -> None:
    """A waiter counts its attempts, so only the job's end may cut one short."""
    if interest.operations[-1:] == ["DescribeTrainingJob"]:
        wait_for_news("end", seconds)
    else:
        time.sleep(seconds)


class LongAfter(float):
    """The time now, but seeming to be long after any other."""

    def __sub__(self, other: float) -> float:
        return math.inf


class Clock:
    """Stands in for the module `time`."""

    def __init__(self, sleep: Callable[[float], None]) -> None:
        self.own_sleep = sleep

    def sleep(self, seconds: float) -> None:
        (self.own_sleep if endpoint.is_active() else time.sleep)(seconds)

    def time(self) -> float:
        # While it shows logs, the SDK asks for the status only every 30 seconds.
        rations_requests = "last_describe_job_call" in sys._getframe(1).f_code.co_varnames
        return LongAfter(time.time()) if rations_requests and endpoint.is_active() else time.time()

    def __getattr__(self, name: str) -> Any:
        return getattr(time, name)


def adapt_polling(module: Any) -> None:
    module.time = Clock(sleep_between_polls)


def adapt_waiter(module: Any) -> None:
    module.time = Clock(sleep_in_waiter)


def adapt_executor(module: Any) -> None:
    """RemoteExecutor watches many jobs, and sleeps only to stay below AWS's rate limits."""
    module.time = Clock(lambda seconds: time.sleep(min(seconds, BRIEFLY)))
