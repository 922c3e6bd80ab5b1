"""The child process that asks OpenML for descriptions, through the `openml` package.

The package creates directories when it is imported, keeps its settings in globals and sets no
timeout. A process with its own environment and a deadline contains all three. It reads a pickled
`DescriptionRequest` from stdin, and writes None or a DataError to stdout, pickled too.
"""

import os
import pickle
import re
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stdout
from pathlib import Path
from xml.etree import ElementTree

import msgspec
import openml
import requests
from openml.exceptions import (
    OpenMLPrivateDatasetError,
    OpenMLServerError,
    OpenMLServerException,
)
from openml.tasks import OpenMLSupervisedTask, TaskType

from benchmark.data.dataset import Task
from benchmark.data.download import (
    StallError,
    TransientError,
    convert_request_error,
    make_status_error,
)
from benchmark.data.openml import (
    DatasetDescription,
    DescriptionRequest,
    TaskDescription,
    get_description_name,
    make_server_error,
)
from benchmark.errors import DataError, describe

_TASKS: dict[TaskType, Task] = {
    TaskType.SUPERVISED_CLASSIFICATION: "classification",
    TaskType.SUPERVISED_REGRESSION: "regression",
}
_SUPPORTED_TASKS = "only tasks of supervised classification and regression are run"


def save_descriptions(request: DescriptionRequest) -> None:
    """Write the requested description as JSON, and for a task that of its dataset too."""
    openml.config.server = request.server_url
    openml.config.set_retry_policy("human", n_retries=1)  # the downloader retries
    dataset_id = request.number
    if request.is_task:
        task = _fetch_task_description(request.number)
        file = request.output_directory / get_description_name(True, request.number)
        file.write_bytes(msgspec.json.encode(task))
        dataset_id = task.dataset_id
    file = request.output_directory / get_description_name(False, dataset_id)
    file.write_bytes(msgspec.json.encode(_fetch_dataset_description(dataset_id)))


def _fetch_dataset_description(dataset_id: int) -> DatasetDescription:
    dataset = openml.datasets.get_dataset(dataset_id, download_data=False)
    # The object lacks the status, which is in the reply that the package has just saved.
    reply = Path(
        openml.config.get_cache_directory(), "datasets", str(dataset_id), "description.xml"
    )
    return DatasetDescription(
        name=dataset.name,
        url=dataset.url or "",
        md5=dataset.md5_checksum or "",
        target=dataset.default_target_attribute or "",
        ignored=_to_list(dataset.row_id_attribute) + _to_list(dataset.ignore_attribute),
        status=ElementTree.parse(reply).findtext("{*}status") or "active",
        credit=dataset.citation or ", ".join(_to_list(dataset.creator)),
        licence=dataset.licence or "",
    )


def _fetch_task_description(task_id: int) -> TaskDescription:
    try:
        task = openml.tasks.get_task(task_id, download_splits=False, download_data=False)
    except (NotImplementedError, ValueError) as error:
        if not re.search("Task ?[Tt]ype", str(error)):
            raise
        raise DataError(f"{str(error).rstrip('.')}; {_SUPPORTED_TASKS}") from error
    if not isinstance(task, OpenMLSupervisedTask) or task.task_type_id not in _TASKS:
        raise DataError(f"it is a task of {task.task_type}; {_SUPPORTED_TASKS}")
    procedure = task.estimation_procedure
    parameters = procedure["parameters"] or {}
    if not procedure["data_splits_url"]:
        raise DataError(f"it has no official splits; openml:{task.dataset_id} is its data")
    return TaskDescription(
        dataset_id=task.dataset_id,
        task=_TASKS[task.task_type_id],
        target=task.target_name,
        splits_url=procedure["data_splits_url"],
        procedure=procedure["type"] or "",
        repeat_count=int(parameters.get("number_repeats") or 0),
        fold_count=int(parameters.get("number_folds") or 0),
    )


def _to_list(field: str | Sequence[str | None] | None) -> list[str]:
    return [text for text in ([field] if isinstance(field, str) else field or ()) if text]


def _convert_error(error: Exception, timeout: float) -> DataError:
    """Return the error that tells the downloader whether to retry, and the user what happened."""
    match error:
        case DataError():
            return error
        case TimeoutError():
            return StallError.from_timeout(timeout)
        case requests.RequestException():
            return convert_request_error(error, timeout)
        case OpenMLServerException():
            return make_server_error(error.message.removesuffix(" - None"), error.code)
        case OpenMLPrivateDatasetError():
            return make_server_error(error.message.removesuffix(" - None"), None)
        case OpenMLServerError() if reply := re.search(r"(?s)Status code: (\d+)\n(.*)", str(error)):
            return make_status_error(int(reply[1]), reply[2])
        case KeyError(args=("oml:error",)):  # a refusal that is XML, but not OpenML's
            return TransientError("the server sent an error page")
    return DataError(f"OpenML's reply is not understood ({describe(error)})")


def main() -> None:
    request: DescriptionRequest = pickle.load(sys.stdin.buffer)
    failure = None
    try:
        with redirect_stdout(sys.stderr):
            ThreadPoolExecutor().submit(save_descriptions, request).result(request.timeout)
    except Exception as error:  # the package raises many types for a faulty reply
        failure = _convert_error(error, request.timeout)
    pickle.dump(failure, sys.stdout.buffer)
    sys.stdout.flush()
    os._exit(0)  # a normal exit would wait for a stalled request


if __name__ == "__main__":
    main()
