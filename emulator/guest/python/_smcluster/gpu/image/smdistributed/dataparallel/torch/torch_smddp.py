"""Importing this adds the backend "smddp", and gives mpirun's ranks PyTorch's variables."""

import os

import torch.distributed as dist
from _smcluster.gpu.limits import refusal

for name, mpi_name in (("RANK", "RANK"), ("WORLD_SIZE", "SIZE"), ("LOCAL_RANK", "LOCAL_RANK")):
    if f"OMPI_COMM_WORLD_{mpi_name}" in os.environ:
        os.environ[name] = os.environ[f"OMPI_COMM_WORLD_{mpi_name}"]
    if name in os.environ:
        os.environ[f"SMDATAPARALLEL_{name}"] = os.environ[name]
if "SMDATAPARALLEL_SERVER_ADDR" in os.environ:
    os.environ.setdefault("MASTER_ADDR", os.environ["SMDATAPARALLEL_SERVER_ADDR"])
os.environ.setdefault("MASTER_ADDR", "localhost")
os.environ.setdefault("MASTER_PORT", "7777")

# The stand-in makes such groups with gloo, so PyTorch never calls this.
make_group = refusal("make this kind of smddp group", "Ask for nccl in this run")
dist.Backend.register_backend("smddp", make_group, devices=["cuda"])
