"""The named features at a point of the pipeline: which ones a step takes, and what it leaves."""

import fnmatch
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from ..core.blocks import Form
from ..core.features import NUMERIC, Feature, Inputs, Output, Register, group_positions
from ..core.table import ColumnType, Input
from ..errors import FeaturizerError, FitError, InvalidSpec, nearest_hint
from ..formats.cells.values import clean
from ..step import Step
from .operation import registers_of

_ADVICE_FOR_TYPE: dict[ColumnType, str] = {
    "category": "Encode it with one_hot or ordinal",
    "text": "Encode it with tfidf or bag_of_words",
    "datetime": "Encode it with datetime_parts",
    "vector": "Its length varies, so summarize it with describe or histogram",
}


def features_of_column(column: Input, index: int) -> list[Feature]:
    """The features of the table's column number `index`. Columns are the registers below zero."""
    name, form = column.name, column.form
    register = Register(~index, form, column.width)
    if column.length is None:
        return [Feature(name, name, column.type, form, column.type == "boolean", register, 0, "unread")]
    return [
        Feature(f"{name}:{position}", name, "number", form, False, register, position, "unread")
        for position in range(column.length)
    ]


class Layout:
    """Features in output order. `withheld` says why a column of the table is not among them."""

    def __init__(self, features: list[Feature], withheld: Mapping[str, str]) -> None:
        self.features = features
        self.withheld = withheld

    @classmethod
    def of_table(cls, columns: Sequence[Input], withheld: Mapping[str, str]) -> "Layout":
        return cls.of_columns([features_of_column(each, at) for at, each in enumerate(columns)], withheld)

    @classmethod
    def of_columns(cls, columns: Sequence[list[Feature]], withheld: Mapping[str, str]) -> "Layout":
        offered = [features for features in columns if features[0].column not in withheld]
        layout = cls([feature for features in offered for feature in features], withheld)
        layout._check_names([])
        return layout

    @cached_property
    def _columns(self) -> dict[str, list[int]]:
        names = [feature.column for feature in self.features]
        if len(set(names)) == len(names):  # as in a wide table, where grouping is slow
            return {name: [at] for at, name in enumerate(names)}
        return {names[group[0]]: group for group in group_positions(names)}

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {feature.name: position for position, feature in enumerate(self.features)}

    def has(self, name: str) -> bool:
        return name in self._columns or name in self._positions

    def positions_of(self, names: Sequence[str]) -> list[int]:
        """The features under these exact names of columns or features, each once."""
        found: list[int] = []
        columns = self._columns
        for name in names:
            if name in self.withheld:
                raise InvalidSpec(f"{name!r} {self.withheld[name]}. Take it out of the step's columns.")
            if name not in columns and name not in self._positions:
                hint = nearest_hint(name, self._columns)
                raise FitError(
                    f"There is no column {name!r} at this step.{hint or self._listing()}",
                    column=name,
                    code="unknown_column",
                )
            found += columns.get(name) or [self._positions[name]]
        return list(dict.fromkeys(found))

    def with_withheld(self, columns: Sequence[list[Feature]]) -> "Layout":
        """What a step that only training runs can read: also those of these columns that are withheld."""
        more = (each for features in columns for each in features if not self.has(each.column))
        return Layout([*self.features, *more], {})

    def side_of(self, step: Step) -> list[Feature]:
        side = []
        for name, where in step.side_columns().items():
            try:
                features = [self.features[at] for at in self.positions_of([name])]
            except FeaturizerError as error:
                detail = f"{name!r} {self.withheld[name]}." if name in self.withheld else error.detail
                raise FitError(f"{where}: {detail}", code=error.code, column=name) from None
            if features[0].name != name or features[0].form == "vectors":
                advice = f"Name one of its features, such as {features[0].name!r}, or put this step earlier"
                advice = _ADVICE_FOR_TYPE["vector"] if features[0].form == "vectors" else advice
                raise FitError(
                    f"{where}: {name!r} holds several values. {advice}.", column=name, code="wrong_type"
                )
            side.append(features[0])
        return side

    def resolve(self, step: Step) -> list[str] | None:
        """The step's columns as exact names: globs expanded, or its natural ones if it lists none."""
        if not step.takes:
            return None
        context = {*step.context_columns(), *step.side_columns()}
        if step.columns is None:
            names = [name for name in self._natural_columns(step) if name not in context]
            if not names:
                raise FitError(
                    f"No column here is of the type that this step takes by default.{self._listing()} "
                    "Name its `columns`, or set `types` if a column was read as another type."
                )
            return names
        return list(dict.fromkeys(name for each in step.columns for name in self._expand(each)))

    def _natural_columns(self, step: Step) -> Iterator[str]:
        is_taken = list(map(step.takes_by_default, self.features))
        if all(is_taken):
            yield from self._columns
            return
        for column, positions in self._columns.items():
            taken = [self.features[at].name for at in positions if is_taken[at]]
            yield from [column] if len(taken) == len(positions) else taken

    def _expand(self, pattern: str) -> list[str]:
        pattern = pattern if self.has(pattern) else clean(pattern)  # as the reader did to the file's names
        is_glob = any(wildcard in pattern for wildcard in "*?[")
        if not is_glob or self.has(pattern) or pattern in self.withheld:
            return [pattern]
        matches = re.compile(fnmatch.translate(pattern)).match
        names: list[str] = []
        for column, positions in self._columns.items():
            within = (self.features[at].name for at in positions)
            names.extend([column] if matches(column) else filter(matches, within))
        return names or [pattern]  # a glob that matches nothing is reported as an unknown column

    def _listing(self) -> str:
        shown = [
            f"{name} ({self.features[positions[0]].type})"
            for name, positions in list(self._columns.items())[:12]
        ]
        more = ", ..." if len(self._columns) > len(shown) else ""
        return f" The columns are: {', '.join(shown) or 'none'}{more}."

    def inputs_of(self, step: Step) -> list[tuple[list[int], Inputs]]:
        """For each part of a resolved step, the positions of its features and its `Inputs`."""
        context = self.positions_of(step.context_columns())
        positions = self.positions_of(step.columns or [])
        features = [self.features[position] for position in positions]
        for feature in features:
            if feature.type not in step.takes:
                advice = _ADVICE_FOR_TYPE.get(feature.type, "Leave it out")
                raise FitError(
                    f"{feature.column!r} is a {feature.type} column, and this step takes "
                    f"{' or '.join(sorted(step.takes))}. {advice}, or set `types` if it was misread.",
                    column=feature.column,
                    code="wrong_type",
                )
        parts, side = [], self.side_of(step)
        for group in step.partition(features):
            members = [positions[index] for index in group] + context
            chosen = [self.features[position] for position in members]
            parts.append((members, Inputs(chosen, _common_form(step, chosen), len(context), side)))
        return parts

    def after(self, step: Step, parts: Sequence[tuple[list[int], Inputs, list[Output], int]]) -> "Layout":
        """The layout that a step leaves. Each part comes with its outputs and its operation's number."""
        taken: set[int] = set()
        kept: dict[int, Feature] = {}
        places: list[int] = []  # for each of `made`, the position of the input whose place it takes
        made: list[Feature] = []
        last: list[Feature] = []
        named = {each.label for part in parts for each in part[2] if each.role == "named"}
        taken.update(self._positions[name] for name in named if name in self._positions)
        for positions, inputs, outputs, source in parts:
            consumed = 0 if step.keep else len(inputs) - inputs.context
            taken.update(positions[:consumed])
            for at in set(positions[consumed:]) - taken:
                kept[at] = self.features[at]._replace(status="kept")
                taken.add(at)
            for output, feature in zip(outputs, _named(step, inputs, outputs, source), strict=True):
                if step.keep or output.role in ("added", "joint", "named"):
                    last.append(feature)
                else:
                    places.append(positions[output.origin])
                    made.append(feature)
        untouched = [at for at in range(len(self.features)) if at not in taken]
        places = [*untouched, *kept, *places]
        made = [*(self.features[at] for at in untouched), *kept.values(), *made]
        features = [made[index] for index in sorted(range(len(made)), key=places.__getitem__)]
        layout = Layout(features + last, self.withheld)
        layout._check_names(last)
        return layout

    def without(self, names: Sequence[str]) -> "Layout":
        gone = set(self.positions_of(names))
        return Layout(
            [each for position, each in enumerate(self.features) if position not in gone], self.withheld
        )

    def _check_names(self, added: Sequence[Feature]) -> None:
        older = self.features[: len(self.features) - len(added)]
        names = [feature.name for feature in self.features]
        unique = set(names)
        taken = {feature.column for feature in older} | set(names[: len(older)]) if added else set()
        repeats = taken.intersection(feature.column for feature in added)
        if len(unique) < len(names):
            repeats |= {name for name, count in Counter(names).items() if count > 1}
        repeats |= {name for name in unique.intersection(self.withheld) if "target" in self.withheld[name]}
        if repeats:
            raise FitError(
                f"The name {min(repeats)!r} would be made twice. Give the step another `name`, or rename the "
                "column or list it in `ignore`.",
                column=min(repeats),
                code="duplicate_feature",
            )

    def outputs(self) -> list[Feature]:
        """The features of the finished pipeline."""
        for feature in self.features:
            if feature.status == "output" and feature.type not in NUMERIC:
                raise FitError(
                    f"The output {feature.name!r} is a {feature.type} column, and features must be numbers. "
                    f"{_ADVICE_FOR_TYPE[feature.type]}, or drop it.",
                    column=feature.name,
                    code="output_not_numeric",
                )
        outputs = [each for each in self.features if each.status != "unread" and each.type in NUMERIC]
        if not outputs:
            raise FitError(
                "The pipeline gives no features. Columns that no step names are left out, so add a step "
                "such as passthrough for those that you want.",
                code="no_features",
            )
        return outputs


def _common_form(step: Step, features: Sequence[Feature]) -> Form:
    present = {feature.form for feature in features}
    wanted: tuple[Form, ...]
    if "vectors" in present:
        wanted = ("vectors",) if len(present) == 1 else ()
    elif "strings" in present:
        wanted = ("strings",)
    elif "sparse" in present:
        wanted = ("sparse",)
    else:
        wanted = ("dense", "sparse", "strings")
    for form in wanted:
        if form in step.forms:
            return form
    odd = next(feature for feature in features if feature.form != "dense")
    if odd.form == "sparse":
        detail = f"{odd.column!r} is sparse, and this step would have to make it dense. {step.sparse_advice}"
        raise FitError(detail, column=odd.column, code="sparse_input")
    detail = f"{odd.column!r} is a {odd.type} column, which this step cannot take together with the others."
    raise FitError(f"{detail} Give it a step of its own.", column=odd.column, code="wrong_type")


def _named(step: Step, inputs: Inputs, outputs: Sequence[Output], source: int) -> Iterator[Feature]:
    """The features that stand for a part's outputs."""
    registers = registers_of(outputs, source)
    filled, parents, keep = dict.fromkeys(registers, 0), inputs.features, step.keep
    for output in outputs:
        role, label, form = output.role, output.label, output.form
        if role in ("joint", "named"):
            name, label = (label, "") if role == "named" else (step.name or step.kind, label)
            column = name
        else:
            parent = parents[output.origin]
            name, column = parent.name, parent.column
        if role == "added" or (keep and role not in ("joint", "named")):
            # The suffix goes on the block's name: pixels:0 becomes pixels_scaled:0.
            suffix, label = (label, "") if role == "added" else (f"_{step.name}", label)
            name, column = column + suffix + name[len(column) :], column + suffix
        if role == "selected":
            yield Feature(
                name,
                column,
                parent.type,
                parent.form,
                parent.indicator,
                parent.register,
                parent.position,
                "output",
            )
            continue
        # A dense column that went through a sparse step beside sparse ones is still a dense column.
        shown = "dense" if role == "replaced" and parent.form == "dense" and form == "sparse" else form
        yield Feature(
            name + label,
            column,
            output.type,
            shown,
            output.indicator,
            registers[form],
            filled[form],
            "output",
        )
        filled[form] += 1
