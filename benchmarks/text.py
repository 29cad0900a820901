"""Text and selection beside scikit-learn. The folder holds ohsumed23.csv.gz, with columns `label` and `text`."""

import csv
import gzip
import sys
import warnings
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.feature_selection import SelectKBest, chi2
from sklearn.pipeline import make_pipeline

import featurizers

from .harness import Row, compare, table

WIDE_ROWS, WIDE_FEATURES, WIDE_CLASSES, DRAWS_A_ROW = 1_000_000, 100_000, 50, 30


def rows(data_folder: Path | str | None) -> list[Row]:
    warnings.simplefilter("ignore", featurizers.FeaturizerWarning)
    if data_folder is None:
        print("The Ohsumed rows are left out: --data names no folder.", file=sys.stderr)
        return [_fmax_row()]
    with gzip.open(Path(data_folder) / "ohsumed23.csv.gz", "rt", encoding="utf-8", newline="") as file:
        records = list(csv.DictReader(file))
    texts, labels = ([record[key] for record in records] for key in ("text", "label"))
    return [*_text_rows(texts, labels), _fmax_row()]


def _text_rows(texts: list[str], labels: list[str]) -> list[Row]:
    def fit(*steps):
        return featurizers.fit({"text": texts, "label": labels}, steps=steps, target="label")

    def transforms(name, ours, against, peer, must=1, aim=None):
        assert abs(ours.transform({"text": texts}) - peer.transform(texts)).max() < 1e-12
        record = [{"text": texts[0]}]
        return [
            compare(
                f"{name} transform, Ohsumed",
                against,
                lambda: ours.transform({"text": texts}),
                lambda: peer.transform(texts),
                must,
                aim,
            ),
            compare(
                f"{name}, 1 abstract",
                against,
                lambda: ours.transform(record),
                lambda: peer.transform(texts[:1]),
                1,
            ),
        ]

    def fit_selection():
        return fit({"kind": "tfidf", "min_documents": 5}, {"kind": "select_chi2", "k": 1000})

    def fit_peer_selection():
        return make_pipeline(TfidfVectorizer(min_df=5), SelectKBest(chi2, k=1000)).fit(texts, labels)

    pairs = fit({"kind": "bag_of_words", "ngrams": [1, 2], "min_documents": 5})
    peer_pairs = CountVectorizer(ngram_range=(1, 2), min_df=5).fit(texts)
    return [
        *transforms(
            "TF-IDF", fit({"kind": "tfidf"}), "TfidfVectorizer", TfidfVectorizer().fit(texts), 1.2, 4
        ),
        *transforms("Words and pairs", pairs, "CountVectorizer", peer_pairs),
        *transforms("TF-IDF and chi-square", fit_selection(), "scikit-learn", fit_peer_selection()),
        compare(
            "TF-IDF fit, Ohsumed",
            "TfidfVectorizer",
            lambda: fit({"kind": "tfidf"}),
            lambda: TfidfVectorizer().fit(texts),
            1,
        ),
        compare("TF-IDF and chi-square fit, Ohsumed", "scikit-learn", fit_selection, fit_peer_selection, 1),
    ]


def wide_counts() -> tuple[sparse.csr_array, np.ndarray]:
    """Counts of terms drawn by Zipf's law, of which a tenth are shifted by the row's class."""
    random = np.random.default_rng(0)
    classes, size = random.integers(0, WIDE_CLASSES, WIDE_ROWS), WIDE_ROWS * DRAWS_A_ROW
    terms = (WIDE_FEATURES ** random.random(size)).astype(np.int32).reshape(WIDE_ROWS, DRAWS_A_ROW)
    terms[:, : DRAWS_A_ROW // 10] += (classes * (WIDE_FEATURES // WIDE_CLASSES))[:, None]
    indptr = np.arange(WIDE_ROWS + 1, dtype=np.int32) * DRAWS_A_ROW
    counts = sparse.csr_array(
        (np.ones(size), terms.ravel() % WIDE_FEATURES, indptr), (WIDE_ROWS, WIDE_FEATURES)
    )
    counts.sum_duplicates()
    return counts, classes


def _fmax_row() -> Row:
    counts, classes = wide_counts()

    def fit(step):
        return featurizers.fit({"x": counts, "y": classes}, steps=[step], target="y", task="classification")

    # The two measures differ, so agreement is checked on the class sums that both start from.
    scores = fit({"kind": "select_chi2"}).parameters["steps"][0]["scores"]
    np.testing.assert_allclose(list(scores.values()), np.nan_to_num(chi2(counts, classes)[0]), rtol=1e-9)
    return compare(
        "F-max fit, 1M sparse rows × 100,000 features × 50 classes",
        "chi2",
        lambda: fit({"kind": "fmax"}),
        lambda: chi2(counts, classes),
        must=1.5,
        as_cost=True,
    )


if __name__ == "__main__":
    print(table(rows(sys.argv[1])))
