"""The group's calls on three ranks, against NumPy's own arithmetic."""

import functools
import itertools
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import lockstep

W = 3
TYPES = ["bool", "int8", "uint8", "int16", "int32", "int64", "float16", "float32", "float64"]
FOLDS = {
    "sum": np.add,
    "product": np.multiply,
    "min": np.minimum,
    "max": np.maximum,
    "band": np.bitwise_and,
    "bor": np.bitwise_or,
    "bxor": np.bitwise_xor,
}


def values(rank, shape=(2, 3), dtype="int64"):
    """Small enough for every sum and product to be exact in float16."""
    return np.random.default_rng(rank).integers(0, 7, shape).astype(dtype)


def everybodys(shape=(2, 3), dtype="int64"):
    return [values(rank, shape, dtype) for rank in range(W)]


def pooled(group, array):
    copy = group.allocate(array.shape, array.dtype)
    copy[...] = array
    return copy


def strided(group, array):
    copy = np.zeros((*array.shape, 2), array.dtype)[..., 0]
    copy[...] = array
    return copy


def unaligned(group, array):
    copy = group.allocate(array.nbytes + 1, "uint8")[1:].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


LAYOUTS = {
    "plain": lambda group, array: array.copy(),
    "pooled": pooled,
    "strided": strided,
    "unaligned": unaligned,
    "fortran": lambda group, array: np.array(array, order="F"),
    "pooled and reversed": lambda group, array: pooled(group, array[::-1])[::-1],
    "big-endian": lambda group, array: array.astype(array.dtype.newbyteorder(">")),
}


@pytest.mark.connect
def test_the_example_of_the_manual(spark):
    results = lockstep.run(spark, 4, lambda group: group.all_reduce(np.ones(3), "sum"))
    assert [list(result) for result in results] == [[4, 4, 4]] * 4


def test_ranks_know_who_they_are(spark):
    facts = lockstep.run(spark, W, lambda group: (group.rank, group.size, group.backend, group.device))
    assert facts == [(rank, W, "cpu", "cpu") for rank in range(W)]


def test_every_type_with_every_op(on_ranks):
    @on_ranks(W)
    def _(group):
        for dtype in TYPES:
            for op, fold in FOLDS.items():
                if not (op.startswith("b") and dtype.startswith("float")):
                    result = group.all_reduce(values(group.rank, 50, dtype), op)
                    assert_array_equal(result, functools.reduce(fold, everybodys(50, dtype)), strict=True)
        assert_array_equal(group.all_reduce(values(group.rank, 9, "float64"), "AVG"), sum(everybodys(9)) / W)


def test_a_repeated_call_sees_each_change_to_its_arguments(on_ranks):
    @on_ranks(W)
    def _(group):
        for step in range(3):
            for shape, dtype, op in [
                (6, "int64", "sum"),
                (6, "int64", "max"),
                (6, "float64", "sum"),
                ((2, 3), "int8", "sum"),
            ]:
                expected = functools.reduce(FOLDS[op], [part + step for part in everybodys(shape, dtype)])
                assert_array_equal(group.all_reduce(values(group.rank, shape, dtype) + step, op), expected)
        frozen = values(group.rank, 6)
        frozen.flags.writeable = False
        with pytest.raises(ValueError, match="read-only"):
            group.all_reduce(frozen)


def test_numbers_come_back_as_numbers(on_ranks):
    @on_ranks(W)
    def _(group):
        for value, expected in [(2**60 + 1, 3 * 2**60 + 3), (0.5, 1.5), (True, True), (np.int8(100), np.int8(44))]:
            for result in (group.all_reduce(value), group.all_reduce(value, async_op=True).wait()):
                assert (result, type(result)) == (expected, type(expected))


@pytest.mark.parametrize("async_op", [False, True])
def test_every_call_in_every_layout(on_ranks, async_op):
    @on_ranks(W)
    def _(group):
        rank = group.rank
        parts = everybodys()
        uneven = [values(r, r) for r in range(W)]

        def check(method, arguments, expected):
            result = getattr(group, method)(*arguments, async_op=async_op)
            assert (result.wait() if async_op else result) is arguments[0]
            np.testing.assert_equal(arguments[0], expected, f"{method}, {name}")

        # Ranks differ in their layouts too.
        names = list(LAYOUTS)
        for name in names[rank:] + names[:rank]:
            of = functools.partial(LAYOUTS[name], group)

            def blank(like, of=of):
                return of(np.full(np.shape(like), -1))

            check("all_reduce", [of(parts[rank]), "max"], np.max(parts, axis=0))
            check("reduce", [of(parts[rank]), "sum", 1], sum(parts) if rank == 1 else parts[rank])
            check("scan", [of(parts[rank])], sum(parts[: rank + 1]))
            check("exclusive_scan", [of(parts[rank])], sum(parts[:rank], 0 * parts[0]))
            check("broadcast", [of(parts[rank]), 2], parts[2])
            check("all_gather", [blank(parts), of(parts[rank])], np.stack(parts))
            check("all_gather", [[blank(part) for part in uneven], of(uneven[rank])], uneven)
            sliced = np.array_split(sum(everybodys(7)), W)[rank]
            check("reduce_scatter", [blank(sliced), of(values(rank, 7))], sliced)
            check("reduce_scatter", [blank(uneven[rank]), [of(part) for part in uneven]], W * uneven[rank])
            columns = np.stack([each[rank] for each in everybodys((W, 2))])
            check("all_to_all", [blank(columns), of(values(rank, (W, 2)))], columns)
            check("all_to_all", [[blank(part) for part in uneven], [of(uneven[rank])] * W], uneven)
            gathered = uneven if rank == 1 else []
            check("gather", [[blank(part) for part in gathered], of(uneven[rank]), 1], gathered)
            check("scatter", [blank(uneven[rank]), [of(p) for p in uneven] if rank == 2 else None, 2], uneven[rank])
            same = of(parts[rank])
            check("permute", [same, same, lockstep.shift(1)], parts[rank - 1])
            check("permute", [blank(parts[0]), of(parts[rank]), [(0, 1)]], parts[0] * (rank == 1))
            sending = group.send(of(parts[rank]), dst=(rank + 1) % W, tag=5, async_op=True)
            check("recv", [blank(parts[0]), (rank - 1) % W, 5], parts[rank - 1])
            assert sending.wait() is None


def test_functional_calls_leave_a_read_only_input_alone(on_ranks):
    @on_ranks(W)
    def _(group):
        calls, rank = group.functional, group.rank
        parts = everybodys((6, 2))
        for own in (parts[rank].copy(), pooled(group, parts[rank])):
            own.flags.writeable = False
            assert_array_equal(calls.all_reduce(own), sum(parts))
            assert_array_equal(calls.broadcast(own, src=1), parts[1])
            assert_array_equal(calls.all_gather(own, async_op=True).wait(), np.concatenate(parts))
            assert_array_equal(calls.reduce_scatter(own[:4]), np.array_split(sum(parts)[:4], W)[rank])
            assert_array_equal(calls.all_to_all(own), np.concatenate([np.split(p, W)[rank] for p in parts]))
            rows = calls.all_to_all(own[:3], out_counts=[rank] * W, in_counts=[0, 1, 2])
            assert_array_equal(rows, np.concatenate([np.split(p[:3], [0, 1])[rank] for p in parts]))
            assert_array_equal(calls.permute(own[:rank], lockstep.shift(1)), parts[rank - 1][: (rank - 1) % W])
            assert_array_equal(calls.permute(own, [(2, 0)]), parts[2] * (rank == 0))
            assert_array_equal(own, parts[rank])
        assert_array_equal(group.broadcast(own if rank == 0 else parts[1].copy(), src=0), parts[0])


def test_a_call_sees_the_results_of_earlier_async_calls(on_ranks):
    @on_ranks(W)
    def _(group):
        for layout in LAYOUTS.values():
            array = layout(group, np.arange(6))
            own = array[2 * group.rank : 2 * group.rank + 2]
            works = [
                group.all_reduce(array, async_op=True),
                group.all_reduce(array[::2], async_op=True),
                group.reduce_scatter(own, array, async_op=True),
                group.all_gather(array, own, async_op=True),
            ]
            group.barrier()
            assert_array_equal(array, np.arange(6) * [27, 9, 27, 9, 27, 9])
            array[:] = 0
            for work in works:
                work.wait()
            assert not array.any()


def test_a_send_or_another_group_sees_the_result_of_an_async_collective(on_ranks):
    @on_ranks(2)
    def _(group):
        with group.split(group.rank) as alone:
            for layout, by_send in itertools.product([LAYOUTS["plain"], pooled], [True, False]):
                array, seen = layout(group, np.ones(2)), group.allocate([2])
                # Rank 1 comes late, so that rank 0's all_reduce is still under way at its next call.
                time.sleep(0.05 * group.rank)
                works = [group.all_reduce(array, async_op=True)]
                if by_send:
                    works.append(group.send(array, group.rank, async_op=True))
                    group.recv(seen, group.rank)
                else:
                    alone.all_gather(seen, array)
                for work in works:
                    work.wait()
                assert_array_equal(seen, [2, 2])


def test_grouped_calls_complete_together(on_ranks):
    @on_ranks(W)
    def _(group):
        arrays = [np.full(3, n) for n in range(20)]
        left = np.zeros(1, "int64")
        with group.grouped() as whole:
            works = [group.all_reduce(array, async_op=True) for array in arrays]
            with group.grouped():
                group.recv(left, (group.rank - 1) % W, async_op=True)
                group.send(np.array([group.rank]), (group.rank + 1) % W, async_op=True)
            assert not works[0].is_completed()
            for wait in (works[0].wait, whole.wait, group.barrier, lambda: group.functional.all_reduce(left)):
                with pytest.raises(RuntimeError, match="inside an open group"):
                    wait()
        assert [array[0] for array in arrays] == [W * n for n in range(20)]
        assert left[0] == (group.rank - 1) % W

        group.group_start()
        works = [group.all_reduce(array, "min", async_op=True) for array in arrays]
        group.group_end()
        works[0].wait()
        assert all(work.is_completed() for work in works)


def test_a_block_that_raises_starts_none_of_its_calls(on_ranks):
    @on_ranks(W)
    def _(group):
        array, works = np.ones(2), []

        def give_up():
            with group.grouped():
                works.append(group.all_reduce(array, async_op=True))
                raise KeyError("never mind")

        with pytest.raises(KeyError):
            give_up()
        with pytest.raises(lockstep.CollectiveError, match=r"never started.*never mind"):
            works[0].wait()
        assert_array_equal(group.all_reduce(array), [W, W])


@pytest.mark.connect
def test_objects(on_ranks):
    @on_ranks(W)
    def _(group):
        objects, rank = group.objects, group.rank
        assert objects.broadcast((lambda x: x + rank) if rank == 1 else threading.Lock(), src=1)(1) == 2
        assert objects.all_gather({"rank": rank}) == [{"rank": r} for r in range(W)]
        assert objects.gather(None, dst=2) == ([None] * W if rank == 2 else [])
        assert objects.scatter(["a", "b", "c"] if rank == 0 else None) == "abc"[rank]
        assert objects.all_to_all([(rank, r) for r in range(W)]) == [(r, rank) for r in range(W)]
        assert objects.permute(rank + 10, [(0, 1), (1, 2)]) == [None, 10, 11][rank]
        large = np.random.default_rng(0).bytes(3_000_001)
        if rank == 0:
            objects.send(large, dst=2, tag=-1)
        elif rank == 2:
            assert objects.recv(src=0, tag=-1) == large


def test_subgroups_work_on_threads_of_their_own(on_ranks):
    @on_ranks(4)
    def _(group):
        with group.split(group.rank // 2) as row, group.split(group.rank % 2, key=-group.rank) as column:
            assert (row.rank, column.rank) == (group.rank % 2, 1 - group.rank // 2)
            with ThreadPoolExecutor() as threads:
                sums = threads.map(lambda part: {part.all_reduce(group.rank) for _ in range(100)}, [row, column])
            assert list(sums) == [{[1, 1, 5, 5][group.rank]}, {[2, 4, 2, 4][group.rank]}]


@pytest.mark.parametrize("count", [W * 131_072, W * 131_072 + 1, 3 * W * 131_072])
def test_large_calls_in_place_whichever_way_each_rank_makes_them(on_ranks, count):
    """The counts lie around the size from which these calls go in pieces."""

    @on_ranks(W)
    def _(group):
        rank, parts = group.rank, everybodys(count)
        ways = [(layout, False) for layout in LAYOUTS.values()] + [(LAYOUTS["plain"], True), (pooled, True)]
        for layout, async_op in ways[rank:] + ways[:rank]:
            for call, arguments, expected in [
                (group.all_reduce, ["sum"], sum(parts)),
                (group.functional.all_reduce, ["min"], np.min(parts, axis=0)),
                (group.reduce, ["sum", 2], sum(parts) if rank == 2 else parts[rank]),
                (group.broadcast, [1], parts[1]),
                (group.exclusive_scan, [], sum(parts[:rank], 0 * parts[0])),
            ]:
                result = call(layout(group, parts[rank]), *arguments, async_op=async_op)
                assert_array_equal(result.wait() if async_op else result, expected)
        with group.grouped():
            works = [group.all_reduce(values(rank, n), async_op=True) for n in (1, count, 2, 3, count, 4)]
        for work in works:
            assert_array_equal(work.wait(), sum(everybodys(len(work.wait()))))
        assert [record.sequence for record in group.history()] == list(range(1, 5 * len(ways) + 7))
        assert group.history()[0].bytes == 8 * count


def test_arrays_that_outgrow_the_first_mapping(on_ranks):
    @on_ranks(2)
    def _(group):
        small = pooled(group, np.ones(4))
        large = group.functional.all_gather(np.arange(4_000_000.0))
        assert_array_equal(large, np.tile(np.arange(4_000_000.0), 2))
        assert_array_equal(group.all_reduce(small), [2] * 4)


def test_an_allocated_array_is_freed_after_its_last_view(on_ranks):
    @on_ranks(1)
    def _(group):
        view = group.allocate(100_000)[5:]
        view[:] = 7
        address = view.ctypes.data
        other = group.allocate(100_000)
        assert not np.shares_memory(view, other)
        assert view.min() == 7
        del view
        again = group.allocate(100_000)[5:]
        assert (again.ctypes.data, again.max()) == (address, 0)


def test_an_allocated_array_keeps_its_values_after_its_task(spark):
    def keep_or_read(group):
        import builtins

        kept = vars(builtins).setdefault("kept_by_a_test", [])
        sums = [array.sum() for array in kept]
        kept.append(group.allocate(100_000))
        kept[-1][:] = 1
        return sums

    # Spark keeps its workers, and takes them in turn.
    for _ in range(30):
        if sums := lockstep.run(spark, 1, keep_or_read)[0]:
            break
    assert set(sums) == {100_000}


def test_history_and_totals(on_ranks):
    @on_ranks(2)
    def _(group):
        group.all_reduce(np.ones(100, "float32"))
        group.barrier()
        first, second = group.history()
        assert (first.kind, first.sequence, first.bytes, first.state) == ("all_reduce", 1, 400, "completed")
        assert (second.kind, second.group) == ("barrier", group.name)
        assert first.issued_at <= first.finished_at <= second.finished_at
        assert group.summary()["all_reduce"] == lockstep.CallTotals(calls=1, bytes=400)
        assert group.bytes_sent()["shm"] >= 400


def test_over_tcp(spark):
    spark.conf.set("spark.lockstep.transport", "tcp")
    try:
        results = lockstep.run(spark, 2, lambda group: (group.all_reduce(np.ones(99_999)).sum(), group.bytes_sent()))
    finally:
        spark.conf.unset("spark.lockstep.transport")
    assert [(total, list(sent)) for total, sent in results] == [(199_998, ["tcp"])] * 2
