"""IEEE arithmetic in SQL, where a division by zero, a logarithm of zero and, in PostgreSQL, an overflow are errors."""

import math
from collections.abc import Callable, Sequence

from ..edges import IN_ORDER
from .dialects import Dialect
from .expressions import FLAG, LARGEST, SMALLEST, UNBOUNDED, Bounds, Expr, Expressions, Part, separated

_LOG_OF_LARGEST, _LOG_OF_SMALLEST = 709.782712893383, -745.13
_RUN = IN_ORDER  # terms in one expression, which is as deep as it is long
_NEGLIGIBLE = 1e-120  # beside numbers of an ordinary size


class Arithmetic:
    def __init__(self, dialect: Dialect) -> None:
        self.dialect, self.sql = dialect, Expressions()
        self._numbers: dict[float, Expr] = {}
        self.zero, self.one, self.infinity, self.null = map(self.number, (0.0, 1.0, math.inf, math.nan))

    def number(self, value: float) -> Expr:
        value = math.nan if value != value else float(value)
        if value not in self._numbers:
            self._numbers[value] = Expr(
                (self.dialect.number(value),), Bounds.of([value]), value, repeatable=True
            )
        return self._numbers[value]

    def as_number(self, x: Expr) -> Expr:
        return self.where(x, self.one, self.zero) if x.is_test else x

    def indicator(self, index: Expr, place: int) -> Expr:
        template = "CASE WHEN {0} = {1} THEN {2} ELSE {3} END"
        made = self.sql(template, index, self.number(place), self.one, self.zero, bounds=FLAG)
        made.repeatable = index.named = True
        return made

    def where(self, test: Expr, chosen: Expr, otherwise: Expr) -> Expr:
        if test.value is not None:
            return chosen if test.value else otherwise
        template = "CASE WHEN {0} THEN {1}" + (" END" if otherwise is self.null else " ELSE {2} END")
        return self.sql(template, test, chosen, otherwise, bounds=Bounds.of_any(chosen, otherwise))

    def finite(self, x: Expr) -> Expr:
        """Also makes NaN missing, which is above infinity wherever it exists."""
        if not x.bounds.infinite:
            return x
        bounds = x.bounds._replace(infinite=False)
        return self.sql("CASE WHEN abs({0}) < {1} THEN {0} END", x, self.infinity, bounds=bounds)

    def add(self, a: Expr, b: Expr, operator: str = "+") -> Expr:
        largest = a.bounds.largest + b.bounds.largest
        # A sum that is not zero is at least a last place of the larger operand.
        constants = [abs(each.value) for each in (a, b) if each.value and math.isfinite(each.value)]
        smallest = max(constants, default=min(a.bounds.smallest, b.bounds.smallest)) * 2.0**-54
        bounds = _clipped(largest, smallest, a.bounds.infinite or b.bounds.infinite)
        template = f"({{0}} {operator} {{1}})"
        if self.dialect.checks_range and largest > LARGEST:
            half = f"({{0}} / 2 {operator} {{1}} / 2)"
            template = (
                f"CASE WHEN abs({{0}}) < {self._text(1e291)} OR abs({{1}}) < {self._text(1e291)} THEN {template} "
                f"WHEN abs{half} >= {self._text(2.0**1023)} THEN {half} * {{2}} ELSE {template} END"
            )
        made = self.sql(template, a, b, self.infinity, bounds=bounds)
        return self._without_nan(made) if a.bounds.infinite and b.bounds.infinite else made

    def subtract(self, a: Expr, b: Expr) -> Expr:
        return a if b is self.zero else self.add(a, b, "-")

    def multiply(self, a: Expr, b: Expr) -> Expr:
        a, b = (b, a) if a.value is not None else (a, b)
        if b is self.one:
            return a
        largest, smallest = a.bounds.largest * b.bounds.largest, a.bounds.smallest * b.bounds.smallest
        guards = []
        if self.dialect.checks_range and b.value and math.isfinite(b.value):
            guards = self._scaling_guards(a, b.value, "*")
        elif self.dialect.checks_range:
            scale = self._text(2.0**-512)
            overflows = f"abs({{0}}) * {scale} * (abs({{1}}) * {scale}) >= 1"
            guards = [
                f"WHEN abs({{0}}) > 1 AND abs({{1}}) > 1 THEN CASE WHEN {overflows} "
                "THEN sign({0}) * sign({1}) * {2} ELSE {0} * {1} END"
            ] * (largest > LARGEST) + [
                f"WHEN abs({{0}}) < 1 AND abs({{1}}) < 1 AND {{1}} <> 0 THEN CASE WHEN abs({{0}}) <= "
                f"{self._text(SMALLEST)} / abs({{1}}) THEN 0 ELSE {{0}} * {{1}} END"
            ] * (smallest == 0)
        bounds = _clipped(largest, smallest, a.bounds.infinite or b.bounds.infinite)
        made = self.sql(_guarded(guards, "({0} * {1})"), a, b, self.infinity, bounds=bounds)
        undefined = (a.bounds.infinite and not b.value) or b.bounds.infinite
        return self._without_nan(made) if undefined and a is not b else made

    def divide(self, a: Expr, b: Expr) -> Expr:
        if b is self.one:
            return a
        largest, smallest = (
            a.bounds.largest / b.bounds.smallest,
            a.bounds.smallest / (b.bounds.largest or 1.0),
        )
        if b.value and math.isfinite(b.value):
            guards = self._scaling_guards(a, b.value, "/") if self.dialect.checks_range else []
            return self.sql(
                _guarded(guards, "({0} / {1})"),
                a,
                b,
                self.infinity,
                bounds=_clipped(largest, smallest, a.bounds.infinite),
            )
        if (
            b is self.zero
        ):  # PostgreSQL would work out a quotient of constants even in a branch that is not taken
            return self.multiply(a, self.infinity)
        guards = ["WHEN {1} = 0 THEN {0} * {2}"]
        if self.dialect.checks_range:
            guards += [
                f"WHEN abs({{1}}) < 1 THEN CASE WHEN abs({{0}}) > abs({{1}}) * {self._text(LARGEST)} "
                "THEN sign({0}) * sign({1}) * {2} ELSE {0} / {1} END"
            ] * (largest > LARGEST) + [
                f"WHEN abs({{1}}) > 1 THEN CASE WHEN abs({{0}}) < abs({{1}}) * {self._text(SMALLEST)} "
                "THEN 0 ELSE {0} / {1} END"
            ] * (smallest == 0)
        bounds = _clipped(largest, smallest, True)
        return self._without_nan(
            self.sql(_guarded(guards, "({0} / {1})"), a, b, self.infinity, bounds=bounds)
        )

    def _scaling_guards(self, x: Expr, constant: float, operator: str) -> list[str]:
        """The branches for the values that `x * constant` or `x / constant` would take out of range."""

        def scaled(size: float) -> float:
            return size * abs(constant) if operator == "*" else size / abs(constant)

        def unscaled(size: float) -> float:
            return size / abs(constant) if operator == "*" else size * abs(constant)

        if scaled(x.bounds.largest) > LARGEST:
            limit = math.nextafter(unscaled(LARGEST), math.inf)
            while scaled(limit) > LARGEST:
                limit = math.nextafter(limit, 0.0)
            return [f"WHEN abs({{0}}) > {self._text(limit)} THEN {{0}} * {self._text(constant * math.inf)}"]
        if scaled(x.bounds.smallest) == 0:
            return [f"WHEN abs({{0}}) < {self._text(unscaled(SMALLEST))} THEN 0"]
        return []

    def floor(self, x: Expr) -> Expr:
        return self.sql(self.dialect.floor, x, bounds=_clipped(x.bounds.largest + 1, 1.0, x.bounds.infinite))

    def sqrt(self, x: Expr) -> Expr:
        bounds = Bounds(math.sqrt(x.bounds.largest), math.sqrt(x.bounds.smallest), x.bounds.infinite)
        return self.sql("sqrt(CASE WHEN {0} >= 0 THEN {0} END)", x, bounds=bounds)

    def log(self, x: Expr) -> Expr:
        template = "CASE WHEN {0} = 0 THEN -{1} ELSE ln(CASE WHEN {0} > 0 THEN {0} END) END"
        return self.sql(template, x, self.infinity, bounds=Bounds(746.0, 1e-17, True))

    def exp(self, x: Expr) -> Expr:
        return self._within_range(x, self.sql("exp({0})", x, bounds=UNBOUNDED))

    def power(self, base: Expr, exponent: Expr) -> Expr:
        """A negative base needs a whole exponent, and zero a positive one."""
        whole = self.floor(exponent)
        valid = self.sql("CASE WHEN {0} > 0 OR {0} < 0 AND {1} = {2} THEN {0} END", base, exponent, whole)
        raised = self.sql("power({0}, {1})", valid, exponent, bounds=UNBOUNDED)
        if self.dialect.checks_range:
            logarithm = self.multiply(self.log(self.sql("abs({0})", valid)), exponent)
            raised = self._within_range(logarithm, raised)
        template = (
            "CASE WHEN {0} = 0 THEN CASE WHEN {1} > 0 THEN {3} WHEN {1} = 0 THEN {4} WHEN {1} < 0 THEN {5} END "
            "ELSE {2} END"
        )
        return self.sql(
            template, base, exponent, raised, self.zero, self.one, self.infinity, bounds=UNBOUNDED
        )

    def _within_range(self, logarithm: Expr, result: Expr) -> Expr:
        """`result` is copied into its branch, since it must not be worked out beforehand."""
        if not self.dialect.checks_range:
            return result
        above, below = self.number(_LOG_OF_LARGEST), self.number(_LOG_OF_SMALLEST)
        overflows: list[Part] = [" WHEN ", logarithm, " > ", above, " THEN ", self.infinity]
        underflows: list[Part] = [" WHEN ", logarithm, " < ", below, " THEN 0"]
        return self.sql.join(["CASE", *overflows, *underflows, " ELSE ", *result.parts, " END"], UNBOUNDED)

    def weighted_sum(self, values: Sequence[Expr], weights: Sequence[float]) -> Expr:
        """Where overflow is an error, the terms are scaled down by a power of two, and their sum back up."""
        pairs = list(zip(values, weights, strict=True))
        if not self.dialect.checks_range:
            return self._sum([self.multiply(x, self.number(weight)) for x, weight in pairs])
        load = sum(x.bounds.largest / LARGEST * abs(weight) for x, weight in pairs)
        if load > 2.0**200:
            terms = [self.multiply(x, self.number(weight)) for x, weight in pairs]
            return self.weighted_sum(terms, [1.0] * len(terms))
        scale = 2.0 ** math.ceil(math.log2(load * 2)) if load > 0.5 else 1.0
        terms = []
        for x, weight in pairs:
            underflows = x.bounds.smallest * (weight / scale) == 0 and 0 < abs(weight) < 1e60
            terms.append(self.multiply(self._flushed(x) if underflows else x, self.number(weight / scale)))
        return self.multiply(self._sum(terms), self.number(scale))

    def squared_distances(self, values: Sequence[Expr], points: Sequence[Sequence[float]]) -> list[Expr]:
        scale, sizes = 1.0, [abs(each) for point in points for each in point]
        if self.dialect.checks_range and 1e-50 < max(sizes) < 1e100:
            # Guarding each value once spares the guards of every term.
            scale = 2.0 ** -math.ceil(math.log2(len(values) * 4))
            values = [self.multiply(self._squarable(x), self.number(scale)) for x in values]
        distances = []
        for point in points:
            gaps = [self.subtract(x, self.number(at * scale)) for x, at in zip(values, point, strict=True)]
            for x, gap in zip(values, gaps, strict=True):
                x.named = x.value is None
                gap.repeatable |= gap is not x
            total = self.weighted_sum([self.multiply(gap, gap) for gap in gaps], [1.0] * len(gaps))
            distances.append(self.divide(total, self.number(scale * scale)))
        return distances

    def _flushed(self, x: Expr) -> Expr:
        if x.bounds.smallest >= _NEGLIGIBLE:
            return x
        bounds = x.bounds._replace(smallest=_NEGLIGIBLE)
        return self.sql(
            "CASE WHEN abs({0}) < {1} THEN 0 ELSE {0} END", x, self.number(_NEGLIGIBLE), bounds=bounds
        )

    def _squarable(self, x: Expr) -> Expr:
        x, limit = self._flushed(x), math.sqrt(LARGEST)
        bounds = Bounds(limit, x.bounds.smallest, True)
        return self.sql(
            "CASE WHEN abs({0}) > {1} THEN {2} ELSE {0} END",
            x,
            self.number(limit),
            self.infinity,
            bounds=bounds,
        )

    def _sum(self, terms: Sequence[Expr]) -> Expr:
        if len(terms) < 2:
            return terms[0] if terms else self.zero
        if len(terms) > _RUN:
            return self._sum(self.in_runs(terms, self._sum))
        infinite = sum(each.bounds.infinite for each in terms)
        smallest = Bounds.of_any(*terms).smallest * 2.0**-54
        bounds = _clipped(sum(each.bounds.largest for each in terms), smallest, infinite > 0)
        made = self.sql.join(["(", *separated(terms, " + "), ")"], bounds)
        return self._without_nan(made) if bounds.infinite else made

    def in_runs(self, terms: Sequence[Expr], combine: Callable[[Sequence[Expr]], Expr]) -> list[Expr]:
        """A result for each few terms, in a column of its own so that the terms need not be carried on."""
        runs = [combine(terms[start : start + _RUN]) for start in range(0, len(terms), _RUN)]
        for run in runs:
            run.named = bool(run.args) or run.named
        return runs

    def combined(self, terms: Sequence[Expr], opening: str, separator: str) -> Expr:
        """Such as `least(a, b, c)` or `(a OR b OR c)`."""
        if len(terms) == 1:
            return terms[0]
        if len(terms) > _RUN:
            terms = self.in_runs(terms, lambda run: self.combined(run, opening, separator))
            return self.combined(terms, opening, separator)
        made = self.sql.join([opening, *separated(terms, separator), ")"], Bounds.of_any(*terms))
        made.is_test = terms[0].is_test
        return made

    def _without_nan(self, x: Expr) -> Expr:
        return (
            x if self.dialect.nan_as_null == "{0}" else self.sql(self.dialect.nan_as_null, x, bounds=x.bounds)
        )

    def _text(self, value: float) -> str:
        return self.dialect.number(value)


def _clipped(largest: float, smallest: float, infinite: bool) -> Bounds:
    return Bounds(min(largest, LARGEST), min(max(smallest, SMALLEST), LARGEST), infinite or largest > LARGEST)


def _guarded(guards: Sequence[str], plain: str) -> str:
    return f"CASE {' '.join(guards)} ELSE {plain} END" if guards else plain
