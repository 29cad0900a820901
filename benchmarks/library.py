"""The library beside scikit-learn on the workload, and our other ways in beside the best one."""

import pickle
import warnings

import featurizers

from . import growth, workload
from .harness import Row, compare, table

MILLION = 1_000_000


def rows() -> list[Row]:
    warnings.simplefilter("ignore", featurizers.FeaturizerWarning)
    training, batch = workload.make_table(MILLION), workload.make_table(MILLION, seed=1)
    training_frame, frame = training.to_pandas(), batch.to_pandas()
    ours = featurizers.fit(training, steps=workload.STEPS)
    apart = featurizers.fit(training, steps=workload.STEP_A_COLUMN)
    peer = workload.scikit_learn_pipeline().fit(training_frame)
    expected = peer.transform(frame)
    for found in (ours.transform(batch), ours.transform(frame), apart.transform(batch)):
        workload.check_agreement(found, expected)
    record, one_row = batch.slice(0, 1).to_pylist(), frame.iloc[:1]
    workload.check_agreement(ours.transform(record), peer.transform(one_row))
    del expected, found
    artifact, pickled = ours.to_bytes(), pickle.dumps(peer)

    def cliff(work, against, slower, faster):
        return compare(work, against, slower, faster, must=1.5, as_cost=True)

    return [
        compare(
            "Library, 1 record",
            "scikit-learn",
            lambda: ours.transform(record),
            lambda: peer.transform(one_row),
            700,
            2000,
        ),
        compare(
            "Library, 1M rows of Arrow",
            "scikit-learn",
            lambda: ours.transform(batch),
            lambda: peer.transform(frame),
            9,
            25,
        ),
        compare(
            "Fit, 1M rows",
            "scikit-learn",
            lambda: featurizers.fit(training, steps=workload.STEPS),
            lambda: workload.scikit_learn_pipeline().fit(training_frame),
            must=4,
            aim=10,
        ),
        compare(
            "Fit and transform, 5,000 columns of 1,000 rows",
            "scikit-learn",
            *growth.columns(5000, 1000),
            1,
            3,
        ),
        compare(
            "Load a version, and transform its first record",
            "unpickling scikit-learn's",
            lambda: featurizers.load(artifact).transform(record),
            lambda: pickle.loads(pickled).transform(one_row),
            as_cost=True,
        ),
        cliff(
            "A pandas frame, 1M rows", "Arrow", lambda: ours.transform(frame), lambda: ours.transform(batch)
        ),
        cliff(
            "One step a column, 1 record",
            "four steps",
            lambda: apart.transform(record),
            lambda: ours.transform(record),
        ),
        cliff(
            "One step a column, 1M rows",
            "four steps",
            lambda: apart.transform(batch),
            lambda: ours.transform(batch),
        ),
    ]


if __name__ == "__main__":
    print(table(rows()))
