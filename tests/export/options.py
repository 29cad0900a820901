"""Options that are no choice from a list, and so are not among the variations of a kind's example."""

OPTIONS = {
    "impute-by": [{"kind": "impute", "columns": ["age", "income"], "by": "city", "indicator": True}],
    "impute-by-a-number": [{"kind": "impute", "columns": ["income"], "by": "visits"}],
    "impute-constant": [{"kind": "impute", "columns": ["age", "member"], "strategy": "constant", "value": 0}],
    "impute-a-category": [
        {"kind": "impute", "columns": ["city"], "strategy": "mode", "indicator": True},
        {"kind": "one_hot", "columns": ["city"]},
    ],
    "impute-a-date": [{"kind": "impute", "columns": ["joined"]}, {"kind": "datetime_parts"}],
    "one_hot-of-numbers": [
        {"kind": "one_hot", "columns": ["visits", "member", "height"], "max_categories": 5}
    ],
    "one_hot-min_share": [{"kind": "one_hot", "columns": ["city"], "min_share": 0.2, "fold_case": True}],
    "ordinal-order": [{"kind": "ordinal", "columns": ["plan"], "order": ["pro", "plus", "basic", "team"]}],
    "ordinal-of-numbers": [{"kind": "ordinal", "columns": ["visits", "member"], "min_share": 0.05}],
    "target_encode-of-numbers": [{"kind": "target_encode", "columns": ["visits", "member"], "smoothing": 3}],
    "map_values-keep_unlisted": [
        {
            "kind": "map_values",
            "columns": ["city"],
            "mapping": {"Oslo": "Rome", "Kyoto": None},
            "missing": "?",
            "keep_unlisted": True,
        },
        {"kind": "one_hot", "columns": ["city"]},
    ],
    "map_values-of-numbers": [
        {"kind": "map_values", "columns": ["visits"], "mapping": {"0": None, "3": 30}, "keep_unlisted": True}
    ],
    "lookup-of-strings": [
        {"kind": "lookup", "key": "visits", "table": {"1": {"band": "low"}, "9": {"band": "it's high"}}},
        {"kind": "one_hot", "columns": ["band"]},
    ],
    "joined-categories": [
        {"kind": "expression", "features": {"pair": "lower(city[:2]) + '/' + plan"}},
        {"kind": "target_encode", "columns": ["pair"]},
    ],
    "spline-period": [{"kind": "spline", "columns": ["visits"], "knots": 5, "period": 7}],
    "spline-knots": [{"kind": "spline", "columns": ["age"], "knots": [20, 30, 65], "degree": 1}],
    "spline-degree": [{"kind": "spline", "columns": ["age"], "knots": 12, "degree": 5}],
    "interactions-degree": [
        {"kind": "one_hot", "columns": ["plan"]},
        {"kind": "interactions", "columns": ["age", "income", "plan"], "degree": 3, "powers": True},
    ],
    "kmeans-top": [{"kind": "kmeans", "columns": ["lat", "lon"], "k": 5, "encode": "nearest", "top": 2}],
    "kmeans-radius": [{"kind": "kmeans", "columns": ["lat", "lon"], "k": "canopy", "radius": 0.5}],
    "round-log_base": [{"kind": "round", "columns": ["income", "visits"], "log_base": 2}],
    "threshold-at": [{"kind": "threshold", "columns": ["visits"], "at": 3}],
    "calibrate-reference": [
        {"kind": "calibrate", "columns": ["signal"], "reference": [4.0] * 8, "dark": [0.1] * 8}
    ],
    "pca-share": [
        {"kind": "one_hot", "columns": ["city", "plan"]},
        {"kind": "pca", "columns": ["city", "plan", "age"], "components": 0.999},
    ],
    "outliers-bounds": [
        {"kind": "outliers", "columns": ["age"], "rule": "bounds", "bounds": [None, 60], "action": "clip"}
    ],
    "probability-of-numbers": [
        {"kind": "probability", "columns": ["visits", "plan", "member"], "joint": True, "per_class": True}
    ],
    "keep": [
        {"kind": "standardize", "columns": ["age", "member"], "keep": True},
        {"kind": "bin_width", "columns": ["age"], "keep": True},
    ],
}
