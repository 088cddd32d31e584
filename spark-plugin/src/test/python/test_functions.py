"""Python functions on a DataFrame's rows."""

import datetime
import uuid

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyspark.sql.functions import spark_partition_id
from pyspark.sql.types import ArrayType, StructType

import lockstep
from lockstep import _rows

pytestmark = pytest.mark.connect


def centre(group, batches):
    rows = pd.concat(batches)
    total, count = group.all_reduce(np.array([rows.id.sum(), len(rows)], "float64"))
    return rows.assign(centred=rows.id - total / count, seen_by=group.rank)


def test_map_in_pandas_keeps_each_rank_in_its_partition(spark):
    result = lockstep.on(spark.range(0, 12, 1, 6), ranks=3, rank_column="rank").map_in_pandas(
        centre, "id long, centred double, seen_by int"
    )
    rows = result.withColumn("partition", spark_partition_id()).collect()
    assert [tuple(row) for row in rows] == [(n, n - 5.5, n // 4, n // 4, n // 4) for n in range(12)]


def test_map_in_arrow_streams_batches_around_a_collective(spark):
    def number(group, batches):
        batches = list(batches)
        start = group.exclusive_scan(np.array([sum(len(batch) for batch in batches)]))[0]
        for batch in batches:
            yield pa.table({"id": batch["id"], "position": np.arange(start, start + len(batch))})
            start += len(batch)

    df = spark.range(0, 90_000, 3, 2)
    result = lockstep.on(df).map_in_arrow(number, "id long, position long")
    assert result.where("id = 3 * position").count() == result.count() == 30_000


def test_a_rank_with_no_rows_gets_an_empty_batch_of_the_same_types(spark):
    df = spark.createDataFrame(
        [(0, 1.5, "a", [1], datetime.datetime(2020, 1, 2))], "at int, x double, s string, v array<int>, t timestamp"
    )
    ranked = lockstep.on(df, ranks=2, by="at")
    full, empty = ranked.run(lambda group, batches: pd.concat(batches))
    assert (len(full), len(empty)) == (1, 0)
    assert list(empty.columns) == df.columns
    assert [kind.kind for kind in empty.dtypes] == [kind.kind for kind in full.dtypes]

    def count(group, batches):
        table = pa.Table.from_batches(batches)
        return pa.record_batch([[group.all_reduce(len(table))], [table.num_columns]], ["rows", "columns"])

    assert [tuple(row) for row in ranked.map_in_arrow(count, "rows long, columns long").collect()] == [(1, 5)] * 2


def test_input_columns_may_have_dots_and_repeated_names(spark):
    names = ["Sepal.Length", "id", "id", "at"]
    ranked = lockstep.on(spark.sql("SELECT 1, 2, 3, 0").toDF(*names), ranks=2, by="at")
    full, empty = ranked.run(lambda group, batches: pd.concat(batches))
    assert list(full.columns) == list(empty.columns) == names
    assert full.to_numpy().tolist() == [[1, 2, 3, 0]]
    seen = ranked.map_in_arrow(lambda group, b: pa.table({"a.b": [next(b).schema.names]}), "`a.b` array<string>")
    assert [row[0] for row in seen.collect()] == [names] * 2


def test_arrow_results_of_any_type_are_matched_by_name(spark):
    df = spark.sql(
        "SELECT 1 a, 2 b, 'x' s, X'01' bytes, 1.5 d, current_date() day, TIMESTAMP'2020-01-02' t,"
        " array(map('k', named_struct('p', 1, 'q', 2.0D))) nested"
    )

    def reverse(group, batches):
        table = pa.Table.from_batches(batches)
        return table.select(table.column_names[::-1]).append_column("spare", [[0]])

    assert lockstep.on(df, ranks=1).map_in_arrow(reverse, df.schema).collect() == df.collect()


def test_an_arrow_result_that_does_not_fit_names_its_column(spark):
    schema = StructType().add("n", "integer", nullable=False).add("v", ArrayType(StructType().add("p", "long")))
    one = pa.array([1], "int32")
    for columns, message in [
        ({"n": one}, r"columns \['n'\]: give exactly one named 'v'"),
        ({"n": [1], "v": [None]}, "'n' as int64, where its schema means int32"),
        ({"n": [None], "v": [None]}, "nulls in column 'n'"),
        ({"n": one, "v": [[{"q": 1}]]}, "'v' as list<item: struct<q: int64>>"),
        ({"n": one, "v": [[{"p": 1.5}]]}, "'v' as list<item: struct<p: double>>"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            list(_rows.fitted([pa.table(columns)], schema))
    with pytest.raises(ValueError, match=r"columns \['a', 'a'\]: give each a name of its own"):
        lockstep.on(spark.range(1)).map_in_arrow(print, "a long, a long")


def test_a_function_may_ignore_its_rows_and_return_none_of_its_own(spark):
    def nothing(group, batches):
        group.barrier()
        return []

    assert lockstep.on(spark.range(0, 200_000, 1, 2)).map_in_pandas(nothing, "id long").count() == 0


def test_the_result_is_an_ordinary_frame_whose_function_runs_once(spark, tmp_path):
    def stamp(group, batches):
        (tmp_path / uuid.uuid4().hex).touch()
        yield pd.concat(batches).assign(ranks=group.all_reduce(1))

    df = spark.range(3).union(spark.range(3, 6)).coalesce(2)
    result = lockstep.on(df, ranks=2).map_in_pandas(stamp, "id long, ranks long")
    assert not list(tmp_path.iterdir())
    assert result.first() == (0, 2)
    assert result.limit(4).count() == 4
    assert [row.id for row in result.coalesce(1).orderBy("id", ascending=False).collect()] == [5, 4, 3, 2, 1, 0]
    assert result.alias("a").join(result.alias("b"), "id").count() == 6
    assert lockstep.on(result).all_reduce("sum", "id").first().id == 15
    assert lockstep.on(result).run(lambda group, batches: group.all_reduce(len(pd.concat(batches)))) == [6, 6]
    assert len(list(tmp_path.iterdir())) == 2


def test_only_a_result_that_the_user_gets_leaves_a_view(spark, request):
    before = spark.sql("SHOW VIEWS").count()
    result = lockstep.on(spark.range(2), ranks=1).map_in_pandas(lambda group, batches: batches, "id long")
    assert lockstep.on(result).run(lambda group, batches: len(pd.concat(batches))) == [2]
    assert spark.sql("SHOW VIEWS").count() - before == request.config.getoption("--connect")


def test_an_exception_fails_the_action_with_its_rank_and_traceback(spark):
    def fussy(group, batches):
        yield from batches
        if group.rank == 1:
            raise KeyError("no such feature")
        group.barrier()

    result = lockstep.on(spark.range(0, 4, 1, 2), timeout=3600).map_in_pandas(fussy, "id long")
    with pytest.raises(Exception, match=r"(?s)Failure in rank 1 on .*Traceback.*in fussy.*no such feature"):
        result.collect()


def test_a_function_that_gives_no_frames_is_told_so(spark):
    result = lockstep.on(spark.range(1), ranks=1).map_in_pandas(lambda group, batches: None, "id long")
    with pytest.raises(Exception, match=r"gave None \(NoneType\): return or yield pandas\.DataFrame"):
        result.collect()


def test_rows_with_no_columns_are_refused_at_the_call(spark):
    with pytest.raises(ValueError, match="no columns: select at least one"):
        lockstep.on(spark.range(1).select()).map_in_arrow(print, "id long")


def test_a_rank_column_that_clashes_is_refused_at_the_call(spark):
    with pytest.raises(ValueError, match="two columns named 'ID'"):
        lockstep.on(spark.range(1), rank_column="ID").map_in_pandas(centre, "id long")
