"""MurmurHash3 (x86, 32 bits, seed 0) of a string's UTF-8, in signed 64-bit integers that never overflow."""

from .arithmetic import Arithmetic
from .expressions import Bounds, Expr, filled

_MASK = 2**32 - 1


def hash_bucket(maths: Arithmetic, text: Expr, buckets: int) -> Expr:
    dialect, sql = maths.dialect, maths.sql

    def times(value: str, factor: int) -> str:
        signed = factor - 2**32 if factor >= 2**31 else factor
        return f"({value} * ({signed}) & {_MASK})"

    def rotated(value: str, bits: int) -> str:
        return f"({value} * {1 << bits} & {_MASK} | {filled(dialect.shift_right, value, str(32 - bits))})"

    def spread(value: Expr, bits: int) -> Expr:
        return sql(filled(dialect.xor, "{0}", filled(dialect.shift_right, "{0}", str(bits))), value)

    data = sql(dialect.to_bytes, text)
    size = sql(dialect.count_bytes, data)
    # The last block is what is left of the bytes, which may be none, filled up with zeros.
    offsets = [f"(4 * place + {at})" for at in range(4)]
    block = " + ".join(
        f"CASE WHEN {offset} < {{1}} THEN {filled(dialect.byte, '{0}', offset)} * {256**at} ELSE 0 END"
        for at, offset in enumerate(offsets)
    )
    mixed = filled(dialect.xor, "so_far", times(rotated(times(f"({block})", 0xCC9E2D51), 15), 0x1B873593))
    step = f"CASE WHEN 4 * place + 4 <= {{1}} THEN {rotated(mixed, 13)} * 5 + {0xE6546B64} & {_MASK} ELSE {mixed} END"
    folded = sql.alone(filled(dialect.fold, filled(dialect.shift_right, "{1}", "2"), step), data, size)
    state = spread(sql(dialect.xor, folded, size), 16)
    for factor, bits in ((0x85EBCA6B, 13), (0xC2B2AE35, 16)):
        state = spread(sql(times("{0}", factor), state), bits)
    magnitude = f"CASE WHEN {{0}} >= {2**31} THEN {2**32} - {{0}} ELSE {{0}} END"
    template = f"CAST(COALESCE({magnitude} % {int(buckets)}, -1) AS {dialect.double})"
    return sql(template, state, bounds=Bounds(float(buckets), 1.0))
