"""Small synthetic frames of predictions, to try the library on. None of it is real data.

Each has two or more models and a story that the library can find. The same `seed` gives the same
frame. Later versions keep the columns, but may change the values.
"""

import datetime

import numpy as np
import polars as pl

__all__ = ["demand", "payments", "questions", "search"]

_FIRST_MONDAY = pl.lit(datetime.date(2024, 1, 1))


def payments(*, seed: int = 0) -> pl.DataFrame:
    """24,000 synthetic payments of 16 weeks, with two models' probabilities of fraud.

    The `new` model is better, except in Brazil. The `old` one is too sure of itself, and gets worse
    from 25 March. The other columns are `week`, `customer`, `country`, `device`, `amount` and the
    truth, `fraud`.

    Examples
    --------
    >>> import polars_eval as pe
    >>> pe.datasets.payments().columns
    ['week', 'customer', 'country', 'device', 'amount', 'fraud', 'old', 'new']
    """
    rng, n, rate = np.random.default_rng(seed), 24_000, 0.08
    week, fraud = np.arange(n) // 1500, rng.random(n) < rate
    country = rng.choice(["BR", "DE", "GB", "US"], n, p=[0.15, 0.25, 0.2, 0.4])
    shared = rng.normal(size=n)  # the models find the same payments hard

    def probability(separation: np.ndarray, boldness: float) -> np.ndarray:
        evidence = 0.6 * shared + 0.8 * rng.normal(size=n) + separation * (fraud - 0.5)
        log_odds = np.log(rate / (1 - rate)) + boldness * separation * evidence
        return np.asarray(1 / (1 + np.exp(-log_odds))).round(6).clip(1e-6, 1 - 1e-6)

    columns = {
        "week": week,
        "customer": rng.integers(4000, size=n),
        "country": country,
        "device": rng.choice(["android", "ios", "web"], n),
        "amount": rng.lognormal(4, 1, n).round(2),
        "fraud": fraud,
        "old": probability(np.where(week < 12, 1.8, 1.2), boldness=1.5),
        "new": probability(np.where(country == "BR", 1.2, 2.2), boldness=1.0),
    }
    return pl.DataFrame(columns).with_columns(week=_FIRST_MONDAY + pl.duration(weeks="week"))


def demand(*, seed: int = 0) -> pl.DataFrame:
    """Synthetic daily sales of 30 items over 26 weeks, with two forecasts of the last 18.

    The forecast `naive` repeats the same weekday of the week before. The forecast `new` is better,
    but too low during a `promotion`, and `q10`, `q50` and `q90` are its quantiles. The other
    columns are `item`, `day` and the truth, `sold`. The first 8 weeks have no forecast.

    Examples
    --------
    >>> import polars_eval as pe
    >>> pe.datasets.demand().columns
    ['item', 'day', 'promotion', 'sold', 'naive', 'new', 'q10', 'q50', 'q90']
    """
    rng, n_items, n_days = np.random.default_rng(seed), 30, 182
    item, day = np.indices((n_items, n_days)).reshape(2, -1)
    usual = rng.lognormal(3.5, 0.8, n_items)[item] * np.where(day % 7 >= 5, 1.4, 1.0)
    # The weather lasts a few days and moves all items, so errors depend on each other over time.
    weather = np.convolve(rng.normal(0, 0.05, n_days), np.ones(5), "same")[day]
    promotion = rng.random(len(day)) < 0.05
    sold = rng.poisson(usual * np.exp(weather) * np.where(promotion, 1.5, 1.0))
    columns = {"item": item, "day": day, "promotion": promotion, "sold": sold}
    new = pl.lit(usual)
    reach = 1.28 * (new + (0.12 * new) ** 2).sqrt()
    forecasts = {
        "naive": pl.col("sold").shift(7).cast(pl.Float64),
        "new": new,
        "q10": new - reach,
        "q50": new,
        "q90": new + reach,
    }
    return pl.DataFrame(columns).with_columns(
        item=pl.format("item {}", (pl.col("item") + 1).cast(pl.String).str.zfill(2)),
        day=_FIRST_MONDAY + pl.duration(days="day"),
        **{
            name: pl.when(pl.col("day") >= 56).then(each.round(1))
            for name, each in forecasts.items()
        },
    )


def search(*, seed: int = 0) -> pl.DataFrame:
    """The top 20 documents of two synthetic search engines for 150 queries, with judgments.

    `neural` ranks better than `bm25`, except where the query's `kind` is "product code". A score is
    null where that engine did not retrieve the `doc`, and a `grade` where nobody judged it. The
    relevant documents that both engines missed have rows too.

    Examples
    --------
    >>> import polars_eval as pe
    >>> pe.datasets.search().columns
    ['query', 'kind', 'doc', 'grade', 'bm25', 'neural']
    """
    rng = np.random.default_rng(seed)
    query, doc = np.indices((150, 200)).reshape(2, -1)
    kind = rng.choice(["question", "keywords", "product code"], 150, p=[0.45, 0.35, 0.2])[query]
    grade = np.where(doc == query, 2, rng.choice([0, 1, 2], len(doc), p=[0.97, 0.02, 0.01]))
    skills = {"bm25": 1.2, "neural": np.where(kind == "product code", 0.7, 1.6)}
    scores = {name: rng.normal(skill * grade).round(4) for name, skill in skills.items()}
    rows = pl.DataFrame({"query": query, "kind": kind, "doc": doc, "grade": grade, **scores})
    engines = pl.col(*skills)
    rows = rows.with_columns(
        pl.when(engines.rank("ordinal", descending=True).over("query") <= 20).then(engines),
        pl.when(pl.Series((grade > 0) | (rng.random(len(doc)) < 0.5))).then("grade"),
    )
    return rows.filter((pl.col("grade") > 0) | pl.any_horizontal(engines.is_not_null()))


def questions(*, seed: int = 0) -> pl.DataFrame:
    """Whether three synthetic language models `passed`, in 5 samples of each of 120 questions.

    The rows are in long form, with the columns `model`, `question`, `subject` and `sample`. The
    model "small" is clearly the worst, but so few questions cannot tell "medium" from "large".

    Examples
    --------
    >>> import polars_eval as pe
    >>> pe.datasets.questions().columns
    ['model', 'question', 'subject', 'sample', 'passed']
    """
    rng = np.random.default_rng(seed)
    model, question, sample = np.indices((3, 120, 5)).reshape(3, -1)
    knack = rng.normal(0, 0.7, (3, 120))[model, question]
    ease = np.array([-1.0, 0.2, 0.5])[model] + knack - rng.normal(0, 1.5, 120)[question]
    columns = {
        "model": np.array(["small", "medium", "large"])[model],
        "question": question,
        "subject": np.array(["algebra", "code", "history"])[question % 3],
        "sample": sample,
        "passed": rng.logistic(ease) > 0,
    }
    return pl.DataFrame(columns)
