"""Scripts that were written for GPUs train on the stand-in."""

import pytest
from harness import FIXTURES, assert_trained_together, test_environment

pytestmark = pytest.mark.slow

FOUR_GPUS = ["--hosts", 2, "--instance-type", "ml.p4d.24xlarge", "--procs-per-host", 2]
TORCHRUN = [*FOUR_GPUS, "--distribution", "torch_distributed"]


@pytest.fixture
def newest(cluster, offline):
    cluster.activate(test_environment("cuda"))
    return cluster


def assert_used_every_gpu(result):
    assert result.record["gpu_mode"] == "stand-in"
    assert result.findings("gpu-stand-in")[0]["hosts"] == ["algo-1", "algo-2"]
    for host in result.hosts.values():
        assert [rank["devices"] for rank in host["ranks"]] == [[0], [1]]
        assert all(rank["peak_gpu_memory"] > 0 for rank in host["ranks"])


@pytest.mark.once
@pytest.mark.parametrize("environment", ["oldtorch", "cuda"])
def test_ddp_with_mixed_precision(cluster, offline, environment):
    cluster.activate(test_environment(environment))
    result = cluster.run(FIXTURES / "gpu_ddp/train.py", *TORCHRUN)
    assert_trained_together(result, 4)
    assert_used_every_gpu(result)
    assert "rank 3 on NVIDIA A100-SXM4-40GB" in result.stdout
    assert "GPU 1, peak " in cluster.command("show", result.out).stdout


def test_smddp_under_mpirun(frameworks):
    flags = [*FOUR_GPUS, "--distribution", "smdistributed", "--hp", "backend=smddp"]
    result = frameworks.run(FIXTURES / "gpu_ddp/train.py", *flags)
    assert_trained_together(result, 4)
    assert_used_every_gpu(result)


@pytest.mark.once
def test_the_older_api_of_smddp(frameworks):
    script = frameworks.script("""
        import torch
        import smdistributed.dataparallel.torch.distributed as dist
        from smdistributed.dataparallel.torch.parallel.distributed import DistributedDataParallel
        dist.init_process_group()
        model = DistributedDataParallel(torch.nn.Linear(1, 1).to("cuda"))
        model(torch.full((1, 1), float(dist.get_rank()), device="cuda")).sum().backward()
        report([dist.get_local_rank(), dist.get_world_size(), model.module.weight.grad.item()])
    """)
    flags = [*FOUR_GPUS, "--procs-per-host", 1, "--distribution", "smdistributed"]
    assert frameworks.run(script, *flags).reports["algo-2"] == [0, 2, 0.5]


@pytest.mark.once
def test_fsdp2_resumes_from_its_shards(newest):
    script = FIXTURES / "gpu_fsdp2/train.py"
    plain = newest.run(script, *TORCHRUN)
    assert_trained_together(plain, 4)
    assert_used_every_gpu(plain)
    flags = ["--hp", "epoch_seconds=0.5", "--checkpoints", "saved"]
    spot = newest.run(script, *TORCHRUN, *flags, "--fault", "spot@log:saved epoch 6")
    assert 0 < len(spot.reports["rank-0"]["losses"]) < len(plain.reports["rank-0"]["losses"])
    assert spot.reports["rank-3"]["weights"] == plain.reports["rank-3"]["weights"]


@pytest.mark.once
def test_hugging_face_trainer(newest):
    result = newest.run(FIXTURES / "gpu_trainer/train.py", *TORCHRUN)
    assert_trained_together(result, 4, own_losses=False)
    assert_used_every_gpu(result)
    assert "model.safetensors" in result.archive("model")


@pytest.mark.once
def test_lightning(newest):
    result = newest.run(FIXTURES / "gpu_lightning/train.py", *TORCHRUN)
    assert_trained_together(result, 4)
    assert_used_every_gpu(result)


@pytest.mark.once
def test_keras_fit(frameworks):
    flags = ["--hosts", 2, "--instance-type", "ml.g5.12xlarge", "--gpus", 2]
    flags += ["--distribution", "multi_worker_mirrored_strategy"]
    result = frameworks.run(FIXTURES / "gpu_keras/train.py", *flags)
    assert_trained_together(result, 2, own_losses=False)
    assert result.hosts["algo-2"]["ranks"][0]["devices"] == [0, 1]


@pytest.mark.once
def test_spawned_workers_get_the_gradients_of_a_single_process(frameworks):
    script = frameworks.script("""
        import copy, torch, torch.distributed as dist

        def work(gpu):
            rank = 2 * (HOST == "algo-2") + gpu
            dist.init_process_group("nccl", rank=rank, world_size=4)
            torch.manual_seed(0)
            whole = torch.nn.Sequential(torch.nn.Linear(3, 5), torch.nn.Tanh(), torch.nn.Linear(5, 1))
            batch = torch.randn(8, 3)
            parallel = torch.nn.parallel.DistributedDataParallel(copy.deepcopy(whole).to(gpu), [gpu])
            parallel(batch.chunk(4)[rank].to(gpu)).square().mean().backward()
            whole(batch).square().mean().backward()
            for ours, single in zip(parallel.parameters(), whole.parameters()):
                torch.testing.assert_close(ours.grad.cpu(), single.grad)
            dist.barrier(device_ids=[gpu])

        if __name__ == "__main__":
            torch.multiprocessing.spawn(work, nprocs=torch.cuda.device_count())
    """)
    result = frameworks.run(script, *FOUR_GPUS, "--strict")
    assert [rank["devices"] for rank in result.hosts["algo-2"]["ranks"]] == [[0, 1]]


@pytest.mark.once
def test_deepspeed_with_its_fused_adam(newest):
    script = newest.script("""
        import copy, deepspeed, torch
        torch.manual_seed(0)
        single = torch.nn.Linear(3, 2)
        settings = {"lr": 0.1, "weight_decay": 0.2}
        config = {"train_batch_size": 4, "zero_optimization": {"stage": 3}, "gradient_clipping": 0,
                  "optimizer": {"type": "AdamW", "params": settings}}
        model = copy.deepcopy(single)
        engine = deepspeed.initialize(model=model, model_parameters=model.parameters(), config=config)[0]
        optimizer = torch.optim.AdamW(single.parameters(), **settings)
        for batch in torch.randn(3, 4, 3):
            engine.backward(engine(batch.chunk(2)[engine.global_rank].to(engine.device)).square().mean())
            engine.step()
            optimizer.zero_grad()
            single(batch).square().mean().backward()
            optimizer.step()
        with deepspeed.zero.GatheredParameters(model.weight):
            torch.testing.assert_close(model.weight.cpu(), single.weight)
            report([type(engine.basic_optimizer).__name__, model.weight.is_cuda])
    """)
    assert newest.run(script, *TORCHRUN, "--procs-per-host", 1).reports["algo-2"] == [
        "FusedAdam",
        True,
    ]


@pytest.mark.once
def test_triton_kernels_can_be_defined_but_not_started(newest):
    script = newest.script("""
        import torch, triton

        @triton.autotune([triton.Config({}, num_warps=count) for count in (1, 2)], key=[])
        @triton.jit
        def kernel(data):
            pass

        print("defined")
        kernel[(1,)](torch.ones(1).cuda())
    """)
    result = newest.run(script, "--instance-type", "ml.g5.xlarge", code=3)
    assert "algo-1 | defined" in result.stdout and "cannot run a Triton kernel" in result.stderr
