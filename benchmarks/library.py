"""The library beside scikit-learn on the workload, and our other ways in beside the best one."""

import warnings

import featurizers

from . import workload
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

    def cliff(work, against, slower, faster):
        return compare(work, against, slower, faster, must=1.5, as_cost=True)

    return [
        compare(
            "Library, 1 record",
            "scikit-learn",
            lambda: ours.transform(record),
            lambda: peer.transform(one_row),
            80,
            300,
        ),
        compare(
            "Library, 1M rows of Arrow",
            "scikit-learn",
            lambda: ours.transform(batch),
            lambda: peer.transform(frame),
            4,
            15,
        ),
        compare(
            "Fit, 1M rows",
            "scikit-learn",
            lambda: featurizers.fit(training, steps=workload.STEPS),
            lambda: workload.scikit_learn_pipeline().fit(training_frame),
            must=1.5,
            aim=4,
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
