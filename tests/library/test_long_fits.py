"""A long fit shows that it moves, and one that cannot succeed is refused early."""

import numpy as np
import pytest
from sklearn.feature_extraction.text import CountVectorizer

from featurizers import FeaturizerError
from featurizers.core.limits import Limits
from featurizers.fitting.fit import fit_version
from featurizers.formats.datasets.in_memory import read_table
from featurizers.spec import parse_spec
from featurizers.statistics.terms import TermCountsOf
from featurizers.training import query


@pytest.mark.parametrize(("rows", "columns"), [(60_000, 1), (200, 20)])
def test_progress_moves_through_bin_chimerge(rows, columns):
    random, reports = np.random.default_rng(0), []
    table = {f"x{at}": random.random(rows) for at in range(columns)} | {"y": random.choice([*"abc"], rows)}
    spec = parse_spec({"steps": [{"kind": "bin_chimerge"}], "target": "y"})
    fit_version(read_table(table), spec, progress=lambda *report: reports.append(report))
    shares = [share for share, _ in reports]
    assert shares == sorted(shares) and shares[-1] <= 1
    # Its passes over the rows report about seven times.
    assert len({round(share, 2) for share, stage in reports if stage == "Fitting bin_chimerge"}) >= 12


@pytest.mark.parametrize("ngrams", [(1, 5), (2, 2), (3, 8)])
def test_too_many_ngrams_are_refused_before_any_is_spelled_out(monkeypatch, ngrams):
    monkeypatch.setattr(query, "MAX_CHUNK_ROWS", 16)
    random, words = np.random.default_rng(0), ["the", "Tea", "tea", "42", *(f"w{n}" for n in range(9))]
    texts = [" ".join(random.choice(words, length)) for length in [*random.integers(0, 12, 96), 1, 1, 1]]
    terms = len(CountVectorizer(ngram_range=ngrams, stop_words=["the"]).fit(texts).vocabulary_)
    step = {"kind": "tfidf", "columns": ["t"], "ngrams": ngrams, "stop_words": ["the"]}
    table, spec = read_table({"t": texts}), parse_spec({"steps": [step]})
    assert len(fit_version(table, spec, limits=Limits(max_vocabulary=terms)).assembly.outputs) == terms

    monkeypatch.delattr(TermCountsOf, "summarize")
    with pytest.raises(FeaturizerError, match=r"distinct terms in 't'.*max_vocabulary") as caught:
        fit_version(table, spec, limits=Limits(max_vocabulary=terms - 1))
    assert caught.value.code == "limit_exceeded"
