"""What the arguments of metrics mean, each written once."""

TRUTH = "The actual values: a column or expression."
WEIGHT = "A column or expression. A weight of 2 counts as two such rows, and 0 as none."

PREDICTIONS = {
    "regression": "The predicted numbers",
    "probability": "The positive class's probability, or a Struct, List or Array with each class's",
    "decision": "Labels, scores to cut at `threshold`, or class probabilities",
    "ranking": "Scores, higher for the rows that should come first",
}

NEEDS_QUANTILES = ("crps", "coverage", "interval_width", "interval_score")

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
    "alpha": "The quantile that is predicted, from 0 to 1.",
    "beta": "How many times as important recall is as precision.",
    "bins": "The number of bins.",
    "delta": "The size of error at which the loss turns from squared to linear.",
    "eps": "Probabilities are clipped to [eps, 1 − eps], so that their logarithms are finite.",
    "k": "How many of the highest scores count.",
    "max_fpr": "Take the area only up to this false positive rate.",
    "min_precision": "The precision that a threshold must reach.",
    "min_recall": "The recall that a threshold must reach.",
    "nominal": (
        "The share of outcomes that the central interval should hold: 0.8 is from the quantile 0.1 "
        "to 0.9. By default the outermost pair."
    ),
    "penalty": 'For ordered classes: a mistake counts by its "linear" or "quadratic" distance.',
    "power": "0 or less, or 1 or more. Between 1 and 2 suits amounts that are often zero.",
    "retrieval": (
        "Follow trec_eval. A row with a null score was not retrieved, but counts among the "
        "relevant; a null truth is not relevant; relevant is truth > 0."
    ),
    "scale": "A column or expression with each row's scale, as `naive_scale` gives it.",
    "strategy": '"uniform" bins have equal width, and "quantile" bins hold equal weight.',
}

# Where an option means something else than usual.
OPTIONS_OF = {
    ("pass_at_k", "k"): "How many samples are drawn.",
    ("top_k_accuracy", "k"): "How many of the likeliest classes count.",
    **{
        (name, "k"): "A count of the highest scores (100), or a share of the rows (0.01)."
        for name in ("precision_at_k", "recall_at_k", "lift_at_k")
    },
}

AVERAGES = {
    "macro": "each class alike",
    "weighted": "by their number of rows",
    "micro": "pooled over classes",
    "samples": "over the rows of a multilabel truth",
    "hand_till": "over pairs of classes",
}

# For the metrics whose docstring names the formula without spelling it out.
FORMULAS = {
    "mae": "mean(|pred − truth|)",
    "mse": "mean((pred − truth)²)",
    "rmse": "sqrt(mean((pred − truth)²))",
    "sse": "sum((pred − truth)²)",
    "median_ae": "median(|pred − truth|)",
    "max_error": "max(|pred − truth|)",
    "rmsle": "sqrt(mean((log(1 + pred) − log(1 + truth))²))",
    "huber": "mean(e² / 2 if e <= delta else delta × (e − delta / 2)), with e = |pred − truth|",
    "pinball": "mean(max(alpha × (truth − pred), (1 − alpha) × (pred − truth)))",
    "poisson_deviance": "2 × mean(truth × log(truth / pred) − truth + pred)",
    "gamma_deviance": "2 × mean(log(pred / truth) + truth / pred − 1)",
    "tweedie_deviance": (
        "2 × mean(max(truth, 0)^b / (a × b) − truth × pred^a / a + pred^b / b), "
        "with a = 1 − power and b = 2 − power"
    ),
    "pearson": "cov(truth, pred) / (std(truth) × std(pred))",
    "spearman": "pearson(rank(truth), rank(pred))",
    "brier": "mean((pred − truth)²), with the truth as 0 or 1",
    "kl_divergence": "mean(t × log(t / pred) + (1 − t) × log((1 − t) / (1 − pred))), t = truth",
    "ece": "sum over bins of (the bin's share of rows × |its mean(pred) − its mean(truth)|)",
    "fbeta": "(1 + beta²) × TP / ((1 + beta²) × TP + beta² × FN + FP)",
    "mcc": ("(TP × TN − FP × FN) / sqrt((TP + FP)(TP + FN)(TN + FP)(TN + FN)), for two classes"),
    "ndcg": "sum(gain / log2(position + 1)) / the same sum in the best order",
}
