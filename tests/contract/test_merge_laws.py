"""A statistic's answer does not depend on where the rows are cut, or on how the merges are bracketed."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse

from featurizers.core.blocks import Strings
from featurizers.core.limits import DEFAULT_LIMITS
from featurizers.statistics import Batch
from featurizers.statistics.bins import BinDistanceOf, BinTotalsOf
from featurizers.statistics.counts import ClassSumsOf, FewValuesOf, PresenceOf, RowCount, ValueCountsOf
from featurizers.statistics.moments import CoMomentsOf, MomentsOf
from featurizers.statistics.sample import SampleOf

ROWS = 12
values = st.integers(-5000, 5000).map(lambda value: value / 100) | st.just(0.0)
complete = arrays(np.float64, (2, ROWS), elements=values)
with_gaps = arrays(np.float64, (2, ROWS), elements=values | st.just(np.nan))
cuts = st.lists(st.integers(0, ROWS), min_size=2, max_size=2).map(sorted)
CLASSES = np.arange(ROWS) % 3


def results(statistic, block, cut):
    """The summary of the whole, and of three pieces merged from the left and from the right."""
    batch = Batch(block, np.arange(ROWS), CLASSES, CLASSES.astype(float))

    def pieces():
        spans = [slice(0, cut[0]), slice(*cut), slice(cut[1], ROWS)]
        return [statistic.summarize(batch.take(span)) for span in spans]

    a, b, c = pieces()
    from_left = statistic.merge(statistic.merge(a, b), c)
    a, b, c = pieces()
    return [statistic.summarize(batch), from_left, statistic.merge(a, statistic.merge(b, c))]


def in_form(block, form):
    return block if form == "dense" else sparse.csr_array(block.T)


@pytest.mark.parametrize("form", ["dense", "sparse"])
@pytest.mark.parametrize("scale", [1.0, 1e-300, 1e300])
@given(with_gaps, cuts)
def test_moments_equal_numpy(form, scale, block, cut):
    block[:, 0] = [1.0, 2.0]
    for found in results(MomentsOf(), in_form(block * scale, form), cut):
        assert found.count.tolist() == np.isfinite(block).sum(axis=1).tolist()
        assert found.min.tolist() == np.nanmin(block * scale, axis=1).tolist()
        assert found.max.tolist() == np.nanmax(block * scale, axis=1).tolist()
        np.testing.assert_allclose(found.mean / scale, np.nanmean(block, axis=1), atol=1e-12)
        np.testing.assert_allclose(found.std / scale, np.nanstd(block, axis=1), atol=1e-12)


@given(complete, cuts)
def test_a_large_offset_does_not_swamp_the_spread(block, cut):
    shifted = block + 1e9
    for found in results(MomentsOf(), shifted, cut):
        np.testing.assert_allclose(found.std, np.std(shifted - 1e9, axis=1), atol=1e-6)


@given(complete, cuts)
def test_comoments_equal_numpy(block, cut):
    for found in results(CoMomentsOf(), block, cut):
        np.testing.assert_allclose(found.mean, block.mean(axis=1), atol=1e-12)
        np.testing.assert_allclose(found.covariance, np.cov(block, bias=True), atol=1e-10)


@pytest.mark.parametrize("form", ["dense", "sparse"])
@given(with_gaps, cuts)
def test_class_sums_and_presence(form, block, cut):
    for found in results(ClassSumsOf(3), in_form(block, form), cut):
        expected = [np.nansum(block[:, label == CLASSES], axis=1) for label in range(3)]
        np.testing.assert_allclose(found.sums, expected, atol=1e-12)
        assert found.rows.tolist() == [4, 4, 4]
        assert found.negative.tolist() == np.flatnonzero((block < 0).any(axis=1)).tolist()
    for found in results(PresenceOf(), in_form(block, form), cut):
        assert found.tolist() == [np.isfinite(block).sum(axis=1).tolist(), [0, 0]]
    assert results(RowCount(), block, cut) == [ROWS] * 3


@given(st.lists(st.integers(0, 3), min_size=ROWS, max_size=ROWS), cuts)
def test_value_counts(codes, cut):
    column = Strings(["a", None, "b", "a", "unused"], np.array(codes))
    for found in results(ValueCountsOf(["x"], DEFAULT_LIMITS), [column], cut):
        assert dict(found[0]) == dict(Counter(column.to_list()))


@given(with_gaps, cuts)
def test_few_values(block, cut):
    for found in results(FewValuesOf(4), block, cut):
        assert found.tolist() == sorted(set(block[0][np.isfinite(block[0])]))[:5]


@given(with_gaps, cuts)
def test_bin_totals(block, cut):
    edges, centres = [np.array([0.0, 10.0]), np.array([])], [np.array([-1.0, 1.0, 20.0]), np.array([0.0])]
    present = block[0][np.isfinite(block[0])]
    bins = np.digitize(present, edges[0])
    statistic = BinTotalsOf(edges, "left", 3)
    for counts, sums in (map(statistic.by_feature, found) for found in results(statistic, block, cut)):
        assert counts[1].tolist() == [np.bincount(CLASSES[np.isfinite(block[1])], minlength=3).tolist()]
        assert counts[0].sum(axis=1).tolist() == np.bincount(bins, minlength=3).tolist()
        np.testing.assert_allclose(sums[0], np.bincount(bins, present, 3), atol=1e-12)
    for found in results(BinDistanceOf(edges, "left", np.concatenate(centres)), block, cut):
        expected = [np.abs(present - centres[0][bins]).sum(), np.nansum(np.abs(block[1]))]
        np.testing.assert_allclose(found, expected, atol=1e-12)


@given(complete, cuts, st.integers(1, ROWS + 2), st.integers(0, 9))
def test_a_sample_is_the_same_rows_however_they_are_cut(block, cut, size, seed):
    statistic = SampleOf(size, ROWS, seed)
    whole, *merged = (statistic.finish(pieces) for pieces in results(statistic, block, cut))
    assert len(whole.rows) == min(size, ROWS)
    np.testing.assert_array_equal(whole.values, block[:, whole.rows])
    assert [each.rows.tolist() for each in merged] == [sorted(whole.rows)] * 2
