"""LIBSVM (SVMlight) files, read with scikit-learn. The columns are `label`, and x1, x2, ... by index."""

import io
import re
from collections.abc import Iterator, Sequence

import numpy as np
from sklearn.datasets import load_svmlight_file

from ....core.limits import MIB
from ..base import Batch, Tabular, batch_rows
from ..content import TextContent, unreadable

_FEATURE = re.compile(r"x(0|[1-9][0-9]{0,8})")


class Libsvm(Tabular):
    rows: int

    def __init__(self, text: TextContent) -> None:
        context = text.context
        text.content.check_document()
        data = io.BytesIO(b"".join(text.chunks(MIB)))
        try:
            self._matrix, labels, queries = load_svmlight_file(data, zero_based=True, query_id=True)
        except (ValueError, OverflowError) as error:
            detail = f"The file is not valid LIBSVM ({str(error)[:200].rstrip('.')})."
            raise unreadable(
                f"{detail} Write each line as a label and then rising index:value pairs."
            ) from None
        self.rows, width = self._matrix.shape
        context.limits.check("max_columns", width, "The number of columns")
        self._named = {"label": labels} | ({"qid": queries} if len(queries) == self.rows else {})
        # An index that no line has is a column of zeros, if a version asks for it.
        asked = (int(found[1]) for each in context.inputs or () if (found := _FEATURE.fullmatch(each.name)))
        self._indexes = sorted({*range(int(self._matrix.indices.min(initial=1)), width), *asked})
        super().__init__(context, {"format": "libsvm"}, [*self._named, *(f"x{at}" for at in self._indexes)])
        context.check_bytes(8 * self.rows * len(context.inputs or self._indexes))

    def read_columns(self, positions: Sequence[int], size: int) -> Iterator[Batch]:
        named, width = list(self._named.values()), self._matrix.shape[1]
        step = min(size, 4 * batch_rows(width))
        for start in range(0, self.rows, step):
            features = self._matrix[start : start + step].toarray(order="F")
            zeros = np.zeros(len(features))
            columns = [each[start : start + step] for each in named]
            columns += [features[:, at] if at < width else zeros for at in self._indexes]
            self.position.share = start / self.rows
            yield Batch(len(features), [columns[position] for position in positions])
