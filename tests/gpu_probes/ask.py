"""Runs the probes that are meant for this job's number of ranks, and saves their answers."""

import copy
import io
import json
import os
import pickle
import sys
import threading
import warnings
from pathlib import Path

import numpy
import torch


def on_host(*shape):
    return torch.linspace(0.1, 0.9, torch.Size(shape).numel()).view(shape)


def rounded(tensor):
    return [round(number, 3) + 0.0 for number in tensor.detach().float().reshape(-1).tolist()]


RANK, RANKS = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
VOCABULARY = {module.__name__: module for module in (copy, io, pickle, threading, torch)} | {
    "np": numpy,
    "nn": torch.nn,
    "F": torch.nn.functional,
    "dist": torch.distributed,
    "DDP": torch.nn.parallel.DistributedDataParallel,
    "DataLoader": torch.utils.data.DataLoader,
    "TensorDataset": torch.utils.data.TensorDataset,
    "c": on_host,
    "g": lambda *shape: on_host(*shape).cuda(),
    "near": rounded,
    "R": RANK,
}


def answer(code):
    """The last line is an expression."""
    steps, _, last = code.rpartition("\n")
    scope = dict(VOCABULARY)
    torch.manual_seed(0)
    try:
        exec(steps, scope)
        return repr(eval(last, scope))
    except Exception as error:
        print(f"{code!r}: {error}")
        return type(error).__name__


warnings.simplefilter("ignore")
if RANKS > 1:
    torch.cuda.set_device(0)
    torch.distributed.init_process_group("nccl")
probes = map(json.loads, Path(sys.argv[-1]).read_text().splitlines())
answers = {probe["name"]: answer(probe["code"]) for probe in probes if probe["ranks"] == RANKS}
report = {"torch": torch.__version__, "answers": answers}
Path(os.environ["SM_OUTPUT_DATA_DIR"], f"rank-{RANK}.json").write_text(json.dumps(report))
