"""The back end `lockstep`, against what one process computes."""

import functools
import os
import signal
import tempfile
import time
from datetime import timedelta

import pytest

import lockstep
from lockstep.torch import process_group
from scenarios import Scenarios, require

torch = require("torch")
dist, nn = torch.distributed, torch.nn
DDP = nn.parallel.DistributedDataParallel
assert_close = torch.testing.assert_close

W = 4
scenario = Scenarios(W)


def in_torch(function):
    """A scenario that takes its rank, inside `process_group`."""

    @functools.wraps(function)
    def run(group):
        with process_group(group) as device:
            assert (device, dist.get_backend()) == (torch.device("cpu"), "lockstep")
            function(group.rank)

    return scenario(run)


def values(rank, *shape, dtype=torch.int64):
    return torch.randint(1, 4, shape, generator=torch.Generator().manual_seed(rank)).to(dtype)


def everybodys(*shape, dtype=torch.int64):
    return [values(rank, *shape, dtype=dtype) for rank in range(W)]


def both_ways():
    """Gives a function that makes a call blocking, and one that makes it async and waits for its future."""
    yield lambda call, *arguments, **keywords: call(*arguments, **keywords)
    yield lambda call, *arguments, **keywords: call(*arguments, **keywords, async_op=True).get_future().wait()


@in_torch
def reductions(rank):
    ops = {"SUM": torch.add, "PRODUCT": torch.mul, "MIN": torch.minimum, "MAX": torch.maximum}
    bitwise = {"BAND": torch.bitwise_and, "BOR": torch.bitwise_or, "BXOR": torch.bitwise_xor}
    for run in both_ways():
        for dtype in (torch.uint8, torch.int32, torch.int64, torch.float16, torch.bfloat16, torch.float64):
            for name, fold in {**ops, **({} if dtype.is_floating_point else bitwise)}.items():
                op, total = getattr(dist.ReduceOp, name), functools.reduce(fold, everybodys(W, 3, dtype=dtype))
                ours = values(rank, W, 3, dtype=dtype)
                run(dist.reduce_scatter_tensor, part := torch.empty(1, 3, dtype=dtype), ours, op)
                assert_close(part[0], total[rank])
                run(dist.reduce_scatter, part := torch.empty(3, dtype=dtype), list(ours), op)
                assert_close(part, total[rank])
                run(dist.reduce, copy := ours.clone(), 2, op)
                assert_close(copy, total if rank == 2 else ours)
                run(dist.all_reduce, ours.t(), op)
                assert_close(ours, total)
        run(dist.all_reduce, large := values(rank, 3_000_000, dtype=torch.float32), dist.ReduceOp.AVG)
        assert_close(large, sum(everybodys(3_000_000, dtype=torch.float32)) / W)
        run(dist.all_reduce, number := torch.tensor([1 + rank * 1j]))
        assert number.item() == 4 + 6j
        run(dist.all_reduce, sparse := torch.eye(W)[rank].to_sparse())
        assert_close(sparse.to_dense(), torch.ones(W))


@in_torch
def moves(rank):
    for run in both_ways():
        for dtype in (torch.bool, torch.bfloat16, torch.float8_e4m3fn, torch.uint16, torch.complex64):
            run(dist.broadcast, ours := values(rank, 5, dtype=dtype), 3)
            assert ours.tolist() == values(3, 5, dtype=dtype).tolist()
        ours, all_of_them = values(rank, W, 2), everybodys(W, 2)
        run(dist.all_gather, parts := [torch.empty_like(ours) for _ in range(W)], ours)
        assert_close(parts, all_of_them)
        run(dist.all_gather, parts := [torch.empty(count) for count in range(W)], torch.ones(rank))
        assert_close(parts, [torch.ones(count) for count in range(W)])
        run(dist.all_gather_into_tensor, joined := ours.new_empty(W * W, 2), ours)
        assert_close(joined, torch.cat(all_of_them))
        run(dist.gather, ours, parts := [torch.empty_like(ours) for _ in range(W)] if rank == 1 else None, 1)
        assert_close(parts, all_of_them if rank == 1 else None)
        run(dist.scatter, part := torch.empty_like(ours), all_of_them if rank == 2 else None, 2)
        assert_close(part, ours)
        run(dist.all_to_all, parts := list(torch.empty_like(ours)), list(ours))
        assert_close(parts, [each[rank] for each in all_of_them])
        run(dist.all_to_all_single, joined := torch.empty_like(ours), ours)
        assert_close(joined, torch.stack(parts))
        uneven = torch.arange(W).repeat_interleave(rank) + 10 * rank
        run(dist.all_to_all_single, joined := uneven.new_empty(6), uneven, [0, 1, 2, 3], [rank] * W)
        assert joined.tolist() == [10 * source + rank for source in range(W) for _ in range(source)]
        run(dist.barrier)


@in_torch
def objects(rank):
    dist.all_gather_object(names := [None] * W, f"rank {rank}")
    assert names == [f"rank {each}" for each in range(W)]
    dist.broadcast_object_list(box := [rank, {"of": rank}], 1)
    assert box == [1, {"of": 1}]
    dist.gather_object(rank, gathered := [None] * W if rank == 0 else None)
    assert gathered == (list(range(W)) if rank == 0 else None)
    dist.scatter_object_list(box := [None], names if rank == 0 else None)
    assert box == [f"rank {rank}"]


@in_torch
def coalesced_calls(rank):
    sizes = (W, 2 * W)
    dist.all_reduce_coalesced(ours := [values(rank, n) for n in sizes])
    assert_close(ours, totals := [sum(everybodys(n)) for n in sizes])
    ours = [values(rank, n) for n in sizes]
    dist.all_gather_coalesced(lists := [[torch.empty_like(each) for each in ours] for _ in range(W)], ours)
    assert_close(lists, [[values(source, n) for n in sizes] for source in range(W)])
    for device in (None, torch.device("cpu")):
        for call, expected in [
            (dist.all_gather_into_tensor, [torch.cat(everybodys(n)) for n in sizes]),
            (dist.reduce_scatter_tensor, [total.chunk(W)[rank] for total in totals]),
        ]:
            outputs = [torch.zeros_like(each) for each in expected]
            with dist._coalescing_manager(device=device, async_ops=True) as manager:
                for out, source in zip(outputs, ours, strict=True):
                    call(out, source)
            manager.wait()
            assert_close(outputs, expected)


@in_torch
def sends_and_receives(rank):
    after, before = (rank + 1) % W, (rank - 1) % W
    sends = [dist.isend(torch.tensor([rank, tag]), after, tag=tag) for tag in (1, 2)]
    for tag in (2, 1):
        got = torch.zeros(2, dtype=torch.int64)
        assert dist.recv(got, before, tag=tag) == before
        assert got.tolist() == [before, tag]
    assert all(send.wait() for send in sends)
    batch = [dist.P2POp(dist.isend, torch.tensor([rank, 7]), after), dist.P2POp(dist.irecv, got, before)]
    assert all(work.wait() for work in dist.batch_isend_irecv(batch))
    assert got.tolist() == [before, 7]
    with pytest.raises(ValueError, match="cannot receive from any rank: give src"):
        dist.recv(got)


@scenario
def async_calls_return_early_and_their_futures_complete_unattended(group):
    with process_group(group):
        total = torch.ones(3)
        if group.rank != 0:
            group.barrier()
        work = dist.all_reduce(total, async_op=True)
        # A callback that waits for another call's future, as PowerSGD's does.
        twice = work.get_future().then(lambda f: dist.all_reduce(f.value()[0], async_op=True).get_future().wait())
        if group.rank == 0:
            assert not work.is_completed()
            group.barrier()
        assert twice.wait()[0].tolist() == [W * W] * 3
        assert work.is_completed()
        dist.all_reduce(forgotten := torch.ones(1), async_op=True)
    assert forgotten.item() == W


@in_torch
def members_alone_make_new_groups(rank):
    if rank in (1, 3):
        pair = dist.new_group([1, 3], use_local_synchronization=True)
        dist.broadcast(ours := torch.tensor([rank]), 3, pair)
        assert (ours.item(), dist.get_rank(pair)) == (3, rank // 2)
        dist.destroy_process_group(pair)
    half, _ = dist.new_subgroups(2)
    dist.all_reduce(total := torch.tensor([rank]), group=half)
    assert total.item() == [1, 1, 5, 5][rank]


@in_torch
def functional_collectives(rank):
    from torch.distributed import _functional_collectives as functional

    world, ours, all_of_them = dist.group.WORLD, values(rank, W), everybodys(W)
    for result, expected in [
        (functional.all_reduce(ours, "sum", world), sum(all_of_them)),
        (functional.broadcast(ours, 1, world), all_of_them[1]),
        (functional.all_gather_tensor(ours, 0, world), torch.cat(all_of_them)),
        (functional.reduce_scatter_tensor(ours, "sum", 0, world), sum(all_of_them)[rank : rank + 1]),
        (functional.all_to_all_single(ours, None, None, world), torch.stack(all_of_them)[:, rank]),
        (functional.all_reduce_coalesced([ours, ours], "sum", world)[1], sum(all_of_them)),
        (functional.all_gather_into_tensor_coalesced([ours, ours], world)[1], torch.cat(all_of_them)),
    ]:
        assert result.tolist() == expected.tolist()
    leaf = torch.ones(W, requires_grad=True)
    (functional.all_to_all_single_autograd(leaf, None, None, world) * rank).sum().backward()
    assert leaf.grad.tolist() == list(range(W))


def net():
    torch.manual_seed(0)
    return nn.Sequential(nn.Linear(8, 16), nn.Tanh(), nn.Linear(16, 8)).double()


def batch(step):
    return torch.randn(4 * W, 8, dtype=torch.float64, generator=torch.Generator().manual_seed(step))


def loss_of(model, rows):
    return (model(rows) - rows).square().mean()


def trained(model, rows=slice(None), optimizer=None):
    optimizer = optimizer or torch.optim.Adam(model.parameters(), lr=0.01)
    for step in range(3):
        optimizer.zero_grad()
        loss_of(model, batch(step)[rows]).backward()
        optimizer.step()
    return weights(model)


def weights(model):
    return [getattr(each, "full_tensor", each.detach)().detach() for each in model.parameters()]


def share(rank):
    return slice(rank, None, W)


@in_torch
def ddp_with_hooks_and_unused_parameters(rank):
    from torch.distributed.algorithms.ddp_comm_hooks import default_hooks

    expected = trained(net())
    assert_close(trained(DDP(net(), bucket_cap_mb=1e-4), share(rank)), expected)
    assert_close(trained(DDP(net(), gradient_as_bucket_view=True, static_graph=True), share(rank)), expected)
    hooked = DDP(net())
    hooked.register_comm_hook(None, default_hooks.allreduce_hook)
    assert_close(trained(hooked, share(rank)), expected)
    spare = net()
    spare[2].unused = nn.Parameter(torch.ones(2, dtype=torch.float64))
    assert_close(trained(DDP(spare, find_unused_parameters=True), share(rank))[:-1], expected)


@in_torch
def ddp_join_with_uneven_inputs(rank):
    model, alone = DDP(net()), net()
    with model.join():
        optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
        for step in range(rank + 1):
            optimizer.zero_grad()
            loss_of(model, batch(step)[share(rank)]).backward()
            optimizer.step()
    optimizer = torch.optim.SGD(alone.parameters(), lr=0.1)
    for step in range(W):
        optimizer.zero_grad()
        (sum(loss_of(alone, batch(step)[share(each)]) for each in range(step, W)) / W).backward()
        optimizer.step()
    assert_close(weights(model), weights(alone))


@in_torch
def ddp_with_a_sparse_embedding(rank):
    torch.manual_seed(0)
    model = DDP(nn.Embedding(W, 1, sparse=True))
    model(torch.tensor([0, rank])).sum().backward()
    assert model.module.weight.grad.to_dense().flatten().tolist() == [1.25, 0.25, 0.25, 0.25]


@in_torch
def zero_redundancy_optimizer(rank):
    from torch.distributed.optim import ZeroRedundancyOptimizer

    model = DDP(net())
    optimizer = ZeroRedundancyOptimizer(model.parameters(), torch.optim.Adam, lr=0.01)
    assert_close(trained(model, share(rank), optimizer), trained(net()))


@in_torch
def fsdp2_and_hybrid_sharding(rank):
    from torch.distributed.fsdp import fully_shard

    for shape, names in [((W,), None), ((2, 2), ("replicate", "shard"))]:
        mesh, model = dist.init_device_mesh("cpu", shape, mesh_dim_names=names), net()
        for module in (model[0], model[2], model):
            fully_shard(module, mesh=mesh)
        assert_close(trained(model, share(rank)), trained(net()))


@in_torch
def dtensor_and_tensor_parallelism(rank):
    from torch.distributed.tensor import Shard, distribute_tensor, parallel

    mesh = dist.init_device_mesh("cpu", (W,))
    left, right = distribute_tensor(batch(0), mesh, [Shard(1)]), distribute_tensor(batch(1).t(), mesh, [Shard(0)])
    assert_close((left @ right).full_tensor(), batch(0) @ batch(1).t())
    assert_close(left.redistribute(mesh, [Shard(0)]).to_local(), batch(0).chunk(W)[rank])
    plan = {"0": parallel.ColwiseParallel(), "2": parallel.RowwiseParallel()}
    assert_close(trained(parallel.parallelize_module(net(), mesh, plan)), trained(net()))


@in_torch
def a_pipeline_schedule(rank):
    from torch.distributed.pipelining import PipelineStage, Schedule1F1B

    torch.manual_seed(0)
    whole = nn.Sequential(*[nn.Linear(8, 8) for _ in range(W)]).double()
    loss_of(whole, batch(0)).backward()
    expected, whole[rank].weight.grad, whole[rank].bias.grad = whole[rank].weight.grad, None, None
    schedule = Schedule1F1B(PipelineStage(whole[rank], rank, W, torch.device("cpu")), W, nn.functional.mse_loss)
    schedule.step(*[batch(0)] * (rank == 0), target=batch(0) if rank == W - 1 else None)
    assert_close(whole[rank].weight.grad, expected)


@in_torch
def a_distributed_checkpoint(rank):
    from torch.distributed import checkpoint
    from torch.distributed.tensor import Shard, distribute_tensor

    mesh = dist.init_device_mesh("cpu", (W,))
    with tempfile.TemporaryDirectory() as own:
        dist.broadcast_object_list(folder := [own])
        checkpoint.async_save({"x": distribute_tensor(batch(0), mesh, [Shard(0)])}, checkpoint_id=folder[0]).result()
        checkpoint.load(state := {"x": distribute_tensor(batch(1), mesh, [Shard(1)])}, checkpoint_id=folder[0])
        assert_close(state["x"].full_tensor(), batch(0))


def train_until(fail, group):
    with process_group(group):
        model = net()
        if group.rank == 1:
            model[0].weight.register_hook(lambda gradient: fail())
        trained(DDP(model, bucket_cap_mb=1e-4))


@scenario
def a_rank_that_raises_in_a_backward_pass_is_blamed(group):
    with pytest.raises(ZeroDivisionError if group.rank == 1 else lockstep.CollectiveError, match="by zero") as caught:
        train_until(lambda: 1 / 0, group)
    assert getattr(caught.value, "failed_rank", 1) == 1
    assert not dist.is_initialized()


@scenario
def a_rank_that_passes_a_failure_on_is_not_blamed(group):
    def run():
        with process_group(group):
            pair = dist.new_group([0, 2])
            group.barrier()
            if group.rank == 1:
                time.sleep(0.2)
                raise KeyError("bad row")
            # Rank 1 is not in the pair, so only its members' own aborts fail it.
            dist.recv(torch.ones(1), 2, pair) if group.rank == 0 else dist.barrier()

    with pytest.raises(KeyError if group.rank == 1 else lockstep.CollectiveError, match="bad row") as caught:
        run()
    assert getattr(caught.value, "failed_rank", 1) == 1


@scenario
def ranks_that_disagree_or_stall_get_errors(world):
    def run(call):
        with process_group(world.subgroup(range(W))):
            call()

    for call, text in [
        (lambda: dist.all_reduce(torch.ones(1 + world.rank // 3)), "all_reduce"),
        (lambda: world.rank and dist.all_reduce(torch.ones(1)), "barrier"),
        (
            lambda: dist.barrier(async_op=True).wait(timedelta(seconds=0.1)) if world.rank else time.sleep(2),
            "timed out",
        ),
    ]:
        with pytest.raises(lockstep.CollectiveError, match=text):
            run(call)
        world.barrier()


test_on_ranks = scenario.test()


def test_a_rank_that_is_killed_in_a_backward_pass_is_blamed():
    with pytest.raises(lockstep.CollectiveError, match="rank 1 failed: its process was killed"):
        lockstep.spawn(2, functools.partial(train_until, lambda: os.kill(os.getpid(), signal.SIGKILL)))
