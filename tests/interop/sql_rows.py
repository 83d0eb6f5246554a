"""Spark's values as `pig hive` and DUMP print them."""
import datetime
import decimal
import json

from pyspark.sql import Row
from pyspark.sql.types import ArrayType, MapType, StructType


def scalar_text(value):
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and value and not 1e-3 <= abs(value) < 1e7:
        sign, digits, exponent = decimal.Decimal(repr(value)).normalize().as_tuple()
        return f"{'-' * sign}{digits[0]}.{''.join(map(str, digits[1:])) or 0}E{exponent + len(digits) - 1}"
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").rstrip("0") if value.microsecond else value.isoformat(" ")
    if isinstance(value, decimal.Decimal):
        return f"{value:f}"
    return value.decode() if isinstance(value, bytearray) else str(value)


def hive_text(value, is_nested=False):
    """As `pig hive` prints it."""
    if value is None:
        return "null" if is_nested else "NULL"
    if isinstance(value, (Row, dict)):
        pairs = value.asDict().items() if isinstance(value, Row) else value.items()
        return "{" + ",".join(f"{hive_text(key, True)}:{hive_text(own, True)}" for key, own in pairs) + "}"
    if isinstance(value, list):
        return "[" + ",".join(hive_text(own, True) for own in value) + "]"
    is_quoted = is_nested and isinstance(value, (str, datetime.date, bytearray))
    return json.dumps(scalar_text(value), ensure_ascii=False) if is_quoted else scalar_text(value)


def dump_text(value, kind):
    """As DUMP prints it."""
    if value is None:
        return ""
    if isinstance(kind, StructType):
        return "(" + ",".join(dump_text(own, field.dataType) for own, field in zip(value, kind)) + ")"
    if isinstance(kind, ArrayType):
        form = "{}" if isinstance(kind.elementType, StructType) else "({})"
        return "{" + ",".join(form.format(dump_text(own, kind.elementType)) for own in value) + "}"
    if isinstance(kind, MapType):
        return "[" + ",".join(f"{key}#{dump_text(own, kind.valueType)}" for key, own in value.items()) + "]"
    if isinstance(value, datetime.date):
        moment = value if isinstance(value, datetime.datetime) else datetime.datetime.combine(value, datetime.time())
        return moment.isoformat(timespec="milliseconds") + "Z"
    return scalar_text(value)


def hive_lines(rows):
    return ["\t".join(hive_text(value) for value in row) for row in rows]
