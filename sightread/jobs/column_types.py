"""The Arrow types in which a job carries the columns of a Parquet source."""

import pyarrow as pa
from pyarrow import types

WITHOUT_VIEWS = {pa.string_view(): pa.string(), pa.binary_view(): pa.large_binary()}


def storable(kind: pa.DataType) -> pa.DataType:
    """A type that Arrow can filter and sort, and that holds the categories of many row groups."""
    if types.is_dictionary(kind):
        return pa.dictionary(pa.int32(), storable(kind.value_type), kind.ordered)
    if types.is_struct(kind):
        return pa.struct(storable_schema(kind))
    if types.is_list(kind) or types.is_large_list(kind):
        listed = pa.list_ if types.is_list(kind) else pa.large_list
        return listed(kind.value_field.with_type(storable(kind.value_type)))
    return WITHOUT_VIEWS.get(kind, kind)


def storable_schema(fields: pa.Schema | pa.StructType) -> pa.Schema:
    return pa.schema([field.with_type(storable(field.type)) for field in fields])
