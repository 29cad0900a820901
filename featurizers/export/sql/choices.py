"""Choosing among constants: bins, tables, look-ups and trees."""

from collections.abc import Mapping, Sequence
from typing import Any

from ...numerics.trees import Trees
from ..recipes import cuts_of
from .arithmetic import Arithmetic
from .expressions import Bounds, Expr, Part, literal

_BRANCHES = 16  # of one CASE, which is tried in order


def case(maths: Arithmetic, head: Sequence[Part], branches: Sequence[tuple[Expr, Expr]], last: Expr) -> Expr:
    if not branches:
        return last
    parts = [part for when, then in branches for part in (" WHEN ", when, " THEN ", then)]
    bounds = Bounds.of_any(last, *(then for _, then in branches))
    return maths.sql.join(["CASE", *head, *parts, " ELSE ", last, " END"], bounds)


def search(maths: Arithmetic, x: Expr, operator: str, cuts: Sequence[float], results: Sequence[Expr]) -> Expr:
    """The result before the first cut for which `x <operator> cut` holds, or else the last."""
    step = -(-len(results) // _BRANCHES)
    runs = [
        search(maths, x, operator, cuts[start : start + step - 1], results[start : start + step])
        if step > 1
        else results[start]
        for start in range(0, len(results), step)
    ]
    tests = [
        maths.sql.test(f"{{0}} {operator} {{1}}", x, maths.number(cut)) for cut in cuts[step - 1 :: step]
    ]
    for test in tests:
        test.repeatable = x.named = bool(x.args) or x.named
    return case(maths, [], list(zip(tests, runs, strict=False)), runs[-1])


def entry(maths: Arithmetic, index: Expr, values: Sequence[float]) -> Expr:
    """`index` counts from 0."""
    dialect = maths.dialect
    if dialect.entry is None or len(values) <= 4:
        return search(maths, index, "<=", range(len(values) - 1), [maths.number(each) for each in values])
    return maths.sql(dialect.entry, literal(dialect.numbers(values)), index, bounds=Bounds.of(values))


def look_up(maths: Arithmetic, x: Expr, entries: Mapping[Any, Any], default: Any, missing: Any) -> Expr:
    """Keys are all numbers or all strings, and so are the results. A missing string is None."""
    dialect = maths.dialect
    entries = {key: value for key, value in entries.items() if not _same(value, default)}
    if dialect.position and len(entries) > 4 * _BRANCHES and isinstance(default, int | float):
        keys = [dialect.string(key) if isinstance(key, str) else dialect.number(key) for key in entries]
        position = maths.sql(dialect.position, literal(dialect.array(keys)), x)
        found = entry(maths, position, [float(each) for each in (default, *entries.values())])
    else:
        branches = [(constant(maths, key), constant(maths, value)) for key, value in entries.items()]
        found = case(maths, [" ", x], branches, constant(maths, default))
    if _same(missing, default):
        return found
    return maths.where(maths.sql.test("{0} IS NULL", x), constant(maths, missing), found)


def constant(maths: Arithmetic, value: Any) -> Expr:
    if value is None or isinstance(value, str):
        text = maths.dialect.text
        return literal(f"CAST(NULL AS {text})" if value is None else maths.dialect.string(value))
    return maths.number(value)


def _same(a: Any, b: Any) -> bool:
    return bool(a == b or (a != a and b != b))


def leaves(maths: Arithmetic, values: Sequence[Expr], trees: Trees) -> list[Expr]:
    """The number of the leaf in each tree. A missing value fails every test, and so goes left."""
    maths.sql.expect(len(trees.feature))
    cuts, is_leaf = cuts_of(trees).tolist(), trees.is_leaf.tolist()
    children, features = trees.children.tolist(), trees.feature.tolist()
    is_left = {left for (left, _), leaf in zip(children, is_leaf, strict=True) if not leaf}
    reached: dict[int, Expr] = {}
    # Children come after their parents. A chain of left children is one CASE.
    for start in reversed([node for node in range(len(cuts)) if node not in is_left]):
        branches, node = [], start
        while not is_leaf[node]:
            x = values[features[node]]
            test = maths.sql.test("{0} >= {1}", x, maths.number(cuts[node]))
            test.repeatable = x.named = bool(x.args) or x.named
            branches.append((test, reached.pop(children[node][1])))
            node = children[node][0]
        reached[start] = case(maths, [], branches, maths.number(node))
    return [reached[root] for root in trees.roots.tolist()]
