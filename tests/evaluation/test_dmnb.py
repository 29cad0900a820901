"""Against the probabilities of Weka 3.6.14's DMNBtext, trained on the first 30 rows in their order."""

import numpy as np
import pytest
from scipy.sparse import csr_array

from featurizers.evaluation.dmnb import DiscriminativeNB

WEKA = {
    "three classes": (
        {},
        [
            [0.3724482568437136, 0.4893338851292772, 0.1382178580270091],
            [0.4657113768470626, 0.38097781932327096, 0.15331080382966655],
            [0.41998243276828573, 0.2409891874530631, 0.3390283797786511],
        ],
    ),
    "two classes": (
        {},
        [
            [0.624642902798966, 0.37535709720103405],
            [0.6999210371532079, 0.30007896284679214],
            [0.21238003726341256, 0.7876199627365874],
        ],
    ),
    "counts, two passes": (
        {"iterations": 2, "binary": False},
        [
            [0.3604754955855582, 0.5260134449248519, 0.11351105948958996],
            [0.37364696465240377, 0.5590116540655442, 0.06734138128205196],
            [0.14429813637637492, 0.07323597870039318, 0.782465884923232],
        ],
    ),
}


def documents(classes):
    row, term = np.arange(33)[:, None], np.arange(6)
    labels = (np.arange(33) ** 2 // 3) % classes
    noise = np.maximum((row * 7 + term * term * 3 + row * term) % 5 - 2, 0)
    return noise + 2 * ((term % classes == labels[:, None]) & ((row + term) % 3 > 0)), labels


@pytest.mark.parametrize("form", [np.asarray, csr_array])
@pytest.mark.parametrize("case", WEKA)
def test_probabilities_equal_wekas(case, form):
    options, expected = WEKA[case]
    counts, labels = documents(len(expected[0]))
    model = DiscriminativeNB(seed=None, **options).fit(form(counts[:30]), labels[:30])
    np.testing.assert_allclose(model.predict_proba(form(counts[30:])), expected, rtol=1e-12)


def test_a_seed_shuffles_the_rows_since_files_are_often_sorted_by_class():
    counts, labels = documents(3)
    order = np.random.default_rng(7).permutation(33)
    seeded = DiscriminativeNB(seed=7).fit(counts, labels)
    by_hand = DiscriminativeNB(seed=None).fit(counts[order], labels[order])
    np.testing.assert_array_equal(seeded.predict_proba(counts), by_hand.predict_proba(counts))
