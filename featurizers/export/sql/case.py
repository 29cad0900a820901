"""Python's `lower` and `casefold` in SQL, character by character for a string that is not ASCII."""

from ..strings import case_changes, sigma_context
from .arithmetic import Arithmetic
from .expressions import Expr, filled, literal


def change_case(maths: Arithmetic, function: str, text: Expr) -> Expr:
    dialect, changes = maths.dialect, case_changes(function)
    find = dialect.find
    branches = f"WHEN {find}({{1}}, item) > 0 THEN rtrim(substr({{2}}, 3 * {find}({{1}}, item) - 2, 3))"
    tables = ["".join(changes), "".join(changed.ljust(3) for changed in changes.values())]
    if function == "lower":
        before = filled(dialect.trim_right, "substr({0}, 1, CAST(place AS INTEGER) - 1)", "{4}")
        after = filled(dialect.trim_left, "substr({0}, CAST(place AS INTEGER) + 1)", "{4}")
        last = f"substr(' ' || {before}, length({before}) + 1)"
        is_final = f"{find}({{3}}, {last}) > 0 AND {find}({{3}}, substr({after} || ' ', 1, 1)) = 0"
        branches = f"WHEN item = 'Σ' THEN CASE WHEN {is_final} THEN 'ς' ELSE 'σ' END {branches}"
        tables += sigma_context()
    each = filled(dialect.map_characters, "{0}", f"CASE {branches} ELSE item END")
    template = (
        f"CASE WHEN {dialect.is_ascii} THEN {dialect.lower_ascii} WHEN {{0}} IS NOT NULL THEN {each} END"
    )
    return maths.sql.alone(template, text, *(literal(dialect.string(table)) for table in tables))
