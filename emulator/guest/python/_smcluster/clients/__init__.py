"""Keeps this process's AWS clients on smcluster's endpoint, for as long as one is named.

Each change looks at SMCLUSTER_ENDPOINT when it is used, so removing that variable undoes them all.
"""

import functools
import sys

from _smcluster.imports import after_import

# For each module that is adapted: ours that does it, and its function.
ADAPTERS = {
    "botocore.signers": "routing.adapt_signer",
    "aiobotocore.signers": "routing.adapt_async_signer",
    "botocore.httpsession": "routing.adapt_proxies",
    "botocore.session": "routing.adapt_profiles",
    "pyarrow.fs": "routing.adapt_arrow",
    "sagemaker.telemetry.telemetry_logging": "routing.drop_telemetry",
    "sagemaker.core.telemetry.telemetry_logging": "routing.drop_telemetry",
    "botocore.waiter": "waiting.adapt_waiter",
    "sagemaker.session": "waiting.adapt_polling",
    "sagemaker_core.main.resources": "waiting.adapt_polling",
    "sagemaker.core.resources": "waiting.adapt_polling",
    "sagemaker.core.common_utils": "waiting.adapt_polling",
    "sagemaker.core.helper.session_helper": "waiting.adapt_polling",
    "sagemaker.core.remote_function.job": "waiting.adapt_polling",
    "sagemaker.remote_function.client": "waiting.adapt_executor",
    "sagemaker.core.remote_function.client": "waiting.adapt_executor",
    "sagemaker.fw_utils": "uploads.adapt_packing",
    "sagemaker.utils": "uploads.adapt_packing",
    "sagemaker.train.model_trainer": "uploads.adapt_packing",
    "sagemaker.remote_function.custom_file_filter": "uploads.adapt_packing",
    "sagemaker.core.remote_function.custom_file_filter": "uploads.adapt_packing",
}


def adapt(name: str) -> None:
    from importlib import import_module

    ours, function = ADAPTERS[name].split(".")
    getattr(import_module(f"{__name__}.{ours}"), function)(sys.modules[name])


@functools.lru_cache(maxsize=None)
def activate() -> None:
    for name in ADAPTERS:
        after_import(name, functools.partial(adapt, name))
