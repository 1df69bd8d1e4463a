"""Help for the arguments that several metrics share.

An option that belongs to one metric is explained in that metric's docstring.
"""

TRUTH = "The actual values: a column or expression."
WEIGHT = "A column or expression. A weight of 2 counts as two such rows, and 0 as none."

OPTIONS = {
    "positive": (
        "The positive class, which a score speaks for; all others are negative. It is known for "
        "Boolean, 0/1 and -1/1 labels."
    ),
    "threshold": (
        "A row is flagged when its score is above this. By default 0.5, and scores must then lie "
        "in [0, 1]."
    ),
    "classes": (
        "The class of each position in a List or Array prediction. A Struct's fields are matched "
        "to the classes by name."
    ),
    "quantiles": (
        "Says that a Struct, List or Array prediction holds these quantiles, such as "
        "[0.1, 0.5, 0.9]. A metric of point predictions, such as mae, reads the median."
    ),
    "average": "How to combine several classes:",
    "bins": "The number of bins.",
    "eps": "Probabilities are clipped to [eps, 1 − eps], so that their logarithms are finite.",
    "nominal": (
        "The share of outcomes that the central interval should hold: 0.8 is from the quantile 0.1 "
        "to 0.9. By default the outermost pair."
    ),
    "retrieval": (
        "Follow trec_eval. A row with a null score was not retrieved, but counts among the "
        "relevant; a null truth is not relevant; relevant is truth > 0."
    ),
    "scale": "A column or expression with each row's scale, as `naive_scale` gives it.",
    "strategy": '"uniform" bins have equal width, and "quantile" bins hold equal weight.',
}

AVERAGES = {
    "macro": "each class alike",
    "weighted": "by their number of rows",
    "micro": "pooled over classes",
    "samples": "over the rows of a multilabel truth",
    "hand_till": "over pairs of classes",
}
