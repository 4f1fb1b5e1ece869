"""Keeps this process's AWS clients on smcluster's endpoint, for as long as one is named.

Each change looks at SMCLUSTER_ENDPOINT when it is used, so removing that variable undoes them all.
"""

import functools
import gc
import os
import sys

from _smcluster.imports import after_import

# Our functions, and the modules that each adapts. The SDK's are those of v2, then of v3.
ADAPTERS = {
    "routing.adapt_signer": ["botocore.signers"],
    "routing.adapt_async_signer": ["aiobotocore.signers"],
    "routing.adapt_proxies": ["botocore.httpsession"],
    "routing.adapt_profiles": ["botocore.session"],
    "routing.adapt_arrow": ["pyarrow.fs"],
    "routing.drop_telemetry": [
        "sagemaker.telemetry.telemetry_logging",
        "sagemaker.core.telemetry.telemetry_logging",
    ],
    "routing.remember_endpoints": ["sagemaker.utils", "sagemaker.core.common_utils"],
    "waiting.adapt_waiter": ["botocore.waiter"],
    "waiting.adapt_polling": [
        "sagemaker.session",
        "sagemaker_core.main.resources",
        "sagemaker.core.resources",
        "sagemaker.core.common_utils",
        "sagemaker.core.helper.session_helper",
        "sagemaker.core.remote_function.job",
    ],
    "waiting.adapt_executor": [
        "sagemaker.remote_function.client",
        "sagemaker.core.remote_function.client",
    ],
    "uploads.adapt_packing": [
        "sagemaker.fw_utils",
        "sagemaker.utils",
        "sagemaker.remote_function.job",
        "sagemaker.train.model_trainer",
        "sagemaker.core.remote_function.job",
    ],
}


def adapt(name: str) -> None:
    from importlib import import_module

    for adapter, modules in ADAPTERS.items():
        if name in modules:
            ours, function = adapter.split(".")
            getattr(import_module(f"{__name__}.{ours}"), function)(sys.modules[name])


@functools.lru_cache(maxsize=None)
def activate() -> None:
    for name in {name for modules in ADAPTERS.values() for name in modules}:
        after_import(name, functools.partial(adapt, name))


def activate_at_start() -> None:
    activate()
    if "SMCLUSTER_HOST" not in os.environ:
        # Walking the SDK's modules for garbage would be half of a short job's fit().
        after_import("sagemaker.estimator", gc.freeze)
