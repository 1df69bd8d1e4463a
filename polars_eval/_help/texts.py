"""Help for the arguments that several verbs share."""

from polars_eval._metrics.mechanism.help.texts import OPTIONS, TRUTH

# These mean the same in every verb that scores predictions.
SHARED = {
    "frame": "A Polars DataFrame or LazyFrame, a PyArrow table or a pandas frame.",
    "truth": TRUTH,
    "pred": "A column or expression per model: one, a list, a selector, or {model name: column}.",
    "by": (
        "What `group_by` takes; each group gets its own result. A column named `model`, with a "
        "single `pred`, is the model key."
    ),
    "weight": "A column or expression with each row's weight; 0 leaves a row out.",
    "positive": OPTIONS["positive"],
    "threshold": OPTIONS["threshold"] + " It may be {model name: value}.",
    "classes": OPTIONS["classes"],
    "quantiles": OPTIONS["quantiles"],
}

# These are defaults, for a verb whose docstring has no entry for the argument.
USUAL = {
    "metrics": (
        'A name or `Metric`, a list of them, {column name: metric}, or a preset such as "binary". '
        'A name may carry options, as in "ndcg(k=10)". `catalog()` lists the metrics.'
    ),
    "metric": 'One metric: a name, perhaps with options as in "ndcg(k=10)", or a `Metric`.',
    "level": "How often such an interval should hold the true value.",
    "cluster": (
        "What rows that depend on each other share, such as a user: a column, or several that name "
        "a cluster together."
    ),
    "time": (
        "When each row happened. Rows that are near in time may then have similar errors, and the "
        "interval speaks of a further stretch of time."
    ),
    "counts": "In place of `weight`: each row stands for this many independent rows.",
    "resamples": "How many times the bootstrap resamples.",
    "seed": "The same seed gives the same result.",
    "approx_bins": "Rank scores in this many bins, in bounded memory.",
    "folds": "The column with the fold that tested each row; the predictions are out-of-fold.",
    "repeats": "The column that numbers repeated splits. Repeats are averaged, not pooled.",
    "per": (
        "The column of the unit (a query, a series, a question). The metric is taken of each unit, "
        "and then their plain mean."
    ),
    "if_undefined": "With `per`, the value of a unit that has none; by default it is left out.",
    "margin": "How much worse is still acceptable, in the metric's units, or {metric: number}.",
    "across": "The columns whose groups are compared with each other.",
    "period": "A column or expression with each row's period, such as its week.",
    "reference_rows": "A condition that holds in the rows that later periods are compared with.",
    "horizon": "The number of periods over which false alerts are kept to 1 − `level`.",
    "bins": OPTIONS["bins"],
    "strategy": OPTIONS["strategy"],
}
