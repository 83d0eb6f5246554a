"""What a driver's run returns, under the names that Apache Pig's classes have."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import Any

from pig_java_values import JavaIterator, JavaList, JavaObject, Tuple, tuples_in
from pig_link import KeptResult, Link

SUCCESS, FAILURE, PARTIAL_FAILURE = 0, 2, 3
# For a number that is not known.
UNKNOWN = -1


def _known(number: int | None) -> int:
    return UNKNOWN if number is None else number


class InputStats(JavaObject):
    def __init__(self, told: dict[str, Any], location: str, has_succeeded: bool) -> None:
        self._told = told
        self._location = location
        self._has_succeeded = has_succeeded

    def getName(self) -> str:
        return os.path.basename(self._location.rstrip("/"))

    def getLocation(self) -> str:
        return self._location

    def getNumberRecords(self) -> int:
        return _known(self._told.get("rows"))

    def getBytes(self) -> int:
        return _known(self._told.get("bytes"))

    def isSuccessful(self) -> bool:
        return self._has_succeeded


class OutputStats(InputStats):
    def __init__(self, link: Link, named: dict[str, Any], told: dict[str, Any]) -> None:
        """`named` is what the pipeline asked for, and `told` what a job recorded of that, if any came to it."""
        super().__init__(told, _url(named.get("location", "")), told.get("rows") is not None)
        self._link = link
        self._named = named
        self._dumped = KeptResult(link, named["result"]) if "result" in named else None

    def getAlias(self) -> str | None:
        return next(iter(self._named["aliases"]), None)

    def getFunctionName(self) -> str | None:
        return self._named.get("storer")

    def getRecords(self) -> int:
        return self.getNumberRecords()

    def iterator(self) -> JavaIterator:
        if not self.isSuccessful():
            raise self._link.error(f"the job that was to store `{self.getAlias()}` failed, so there are no rows to read")
        return JavaIterator(self._tuples(self._dumped or self._read_stored()))

    def _read_stored(self) -> KeptResult:
        request = {"statements": self._named["reading"], "is_hiveql": False, "parameters": {}, "collects": True}
        answer, _ = self._link.ask("run", request)
        return KeptResult(self._link, answer["results"][0])

    @staticmethod
    def _tuples(result: KeptResult) -> Iterator[Tuple]:
        for payload in result.payloads("values"):
            yield from tuples_in(payload)


def _url(path: str) -> str:
    if path.startswith("file:/") and not path.startswith("file://"):
        return "file://" + path[len("file:") :]
    return path if "://" in path or not path else "file://" + os.path.abspath(path)


class Counter(JavaObject):
    def __init__(self, value: int) -> None:
        self._value = value

    def getValue(self) -> int:
        return self._value

    getCounter = getValue


class CounterGroup(JavaObject):
    def __init__(self, values: dict[str, int]) -> None:
        self._values = values

    def getCounter(self, name: str) -> int:
        return self._values.get(name, 0)

    def findCounter(self, name: str) -> Counter:
        return Counter(self.getCounter(name))

    getCounterForName = findCounter


class Counters(JavaObject):
    def __init__(self, groups: dict[str, dict[str, int]]) -> None:
        self._groups = groups

    def getGroup(self, group: str) -> CounterGroup:
        return CounterGroup(self._groups.get(group, {}))

    def findCounter(self, group: str, name: str) -> Counter:
        return self.getGroup(group).findCounter(name)


class JobStats(JavaObject):
    def __init__(self, job: dict[str, Any], inputs: JavaList, outputs: JavaList, error: str | None) -> None:
        self._job = job
        self._inputs = inputs
        self._outputs = outputs
        self._error = None if job["succeeded"] else error

    def getJobId(self) -> str:
        return f"job_{self._job['number']:04}"

    def isSuccessful(self) -> bool:
        return bool(self._job["succeeded"])

    def getState(self) -> str:
        return "SUCCESS" if self.isSuccessful() else "FAILED"

    def getErrorMessage(self) -> str | None:
        return self._error

    def getInputs(self) -> JavaList:
        return self._inputs

    def getOutputs(self) -> JavaList:
        return self._outputs

    def getHadoopCounters(self) -> Counters:
        return Counters(self._job["counters"])

    getCounters = getHadoopCounters


class JobGraph(JavaList):
    def getJobList(self) -> JavaList:
        return JavaList(self)

    def getSuccessfulJobs(self) -> JavaList:
        return JavaList(job for job in self if job.isSuccessful())

    def getFailedJobs(self) -> JavaList:
        return JavaList(job for job in self if not job.isSuccessful())


class PigStats(JavaObject):
    def __init__(self, link: Link, answer: dict[str, Any], milliseconds: int) -> None:
        self._error: str | None = answer["error"]
        self._milliseconds = milliseconds
        self._jobs = JobGraph()

        waiting = list(answer["outputs"])
        for job in answer["jobs"]:
            inputs = JavaList(InputStats(told, _url(told["name"]), job["succeeded"]) for told in job["inputs"])
            outputs = JavaList(_take_outputs(link, waiting, job["outputs"]))
            self._jobs.append(JobStats(job, inputs, outputs, self._error))

        # No job came to those that still wait.
        self._outputs = JavaList(output for job in self._jobs for output in job.getOutputs())
        self._outputs += [OutputStats(link, named, {}) for named in waiting]

    def isSuccessful(self) -> bool:
        return self._error is None

    def getReturnCode(self) -> int:
        if self.isSuccessful():
            return SUCCESS
        return PARTIAL_FAILURE if self.getNumberSuccessfulJobs() else FAILURE

    def getErrorMessage(self) -> str | None:
        return self._error

    def getAllErrorMessages(self) -> JavaList:
        return JavaList(filter(None, [self._error]))

    def getErrorCode(self) -> int:
        """Apache Pig numbers its errors, and this pig does not."""
        return UNKNOWN

    def getDuration(self) -> int:
        return self._milliseconds

    def isEmbedded(self) -> bool:
        return False

    def getJobGraph(self) -> JobGraph:
        return self._jobs

    def getNumberJobs(self) -> int:
        return len(self._jobs)

    def getNumberSuccessfulJobs(self) -> int:
        return len(self._jobs.getSuccessfulJobs())

    def getNumberFailedJobs(self) -> int:
        return len(self._jobs.getFailedJobs())

    def getInputStats(self) -> JavaList:
        return JavaList(read for job in self._jobs for read in job.getInputs())

    def getOutputStats(self) -> JavaList:
        return JavaList(self._outputs)

    def getOutputNames(self) -> JavaList:
        return JavaList(output.getName() for output in self._outputs)

    def getOutputLocations(self) -> JavaList:
        return JavaList(output.getLocation() for output in self._outputs)

    def getRecordWritten(self) -> int:
        return sum(max(output.getNumberRecords(), 0) for output in self._outputs)

    def getBytesWritten(self) -> int:
        return sum(max(output.getBytes(), 0) for output in self._outputs)

    def result(self, alias: str) -> OutputStats | None:
        return next((output for output in reversed(self._outputs) if alias in output._named["aliases"]), None)

    def getNumberRecords(self, location: str) -> int:
        output = self._output_at(location)
        return output.getNumberRecords() if output else UNKNOWN

    def getNumberBytes(self, location: str) -> int:
        output = self._output_at(location)
        return output.getBytes() if output else UNKNOWN

    def getOutputAlias(self, location: str) -> str | None:
        output = self._output_at(location)
        return output.getAlias() if output else None

    def _output_at(self, location: str) -> OutputStats | None:
        """As in Apache Pig, the last part of the path is enough."""
        whole = (output for output in self._outputs if output.getLocation() == _url(location))
        by_name = (output for output in self._outputs if output.getName() == os.path.basename(location.rstrip("/")))
        return next(whole, None) or next(by_name, None)

    def __repr__(self) -> str:
        return "PigStats(succeeded)" if self.isSuccessful() else f"PigStats(failed: {self._error})"


def _take_outputs(link: Link, waiting: list[dict[str, Any]], recorded: list[dict[str, Any]]) -> Iterator[OutputStats]:
    """Pairs each output that a job has recorded with the first STORE or DUMP of its name. A DUMP has none."""
    for told in recorded:
        named = next((named for named in waiting if named.get("name") == told["name"]), None)
        if named:
            waiting.remove(named)
            yield OutputStats(link, named, told)
