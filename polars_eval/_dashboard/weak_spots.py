"""What the segments show, in sentences."""

from dataclasses import dataclass, replace

import polars as pl

from polars_eval._dashboard.breakdown import FEW_OF_A_CLASS, MAX_TESTED, SEGMENT, Breakdown
from polars_eval._dashboard.concerns import FEW
from polars_eval._dashboard.draft import Draft
from polars_eval._dashboard.gaps import p_of_worse
from polars_eval._dashboard.lapses import NOTABLE, lapses
from polars_eval._dashboard.leader import Leader
from polars_eval._dashboard.model import Model
from polars_eval._dashboard.standing import Figure, Standing
from polars_eval._dashboard.wording import counted, joined, quoted, running
from polars_eval._formatting import number
from polars_eval._formulas.multiple_testing import benjamini_hochberg
from polars_eval._inference.weak_segments import weak_segments

SIGNIFICANT = 0.01  # stricter than usual, as the tests are one-sided and each model has its own
MAX_NAMED, MAX_MODELS_NAMED = 4, 3
_TESTS = {SEGMENT: pl.String, "rest": pl.Float64, "p": pl.Float64}


@dataclass(frozen=True)
class WeakSpots:
    """`chosen` names the model that the page's verdict is about.

    `in_use` is that model at each threshold that a reader may use, the verdict's first.
    """

    draft: Draft
    standings: list[Standing]
    leader: Leader
    chosen: str
    in_use: list[Model]

    def describe(self, breakdown: Breakdown) -> None:
        lead = breakdown.study.lead
        name = self.chosen if breakdown.judged(self.chosen).height else self.leader.name
        judged = breakdown.judged(name).sort("value")
        if judged.height > 1:
            low, high = (f"{number(judged['value'][n])} ({judged[SEGMENT][n]})" for n in (0, -1))
            among = ", among those large enough to judge" * breakdown.segments["small"].any()
            self.draft.findings.append(
                f"By {breakdown.subject}, the {running(lead.title)} of {quoted(name)} runs from "
                f"{low} to {high}{among}."
            )
        n_tested, is_weak = self.warn_of_weak(breakdown)
        has_lapse = self._warn_of_lapses(breakdown)
        if len(breakdown.names) > 1:  # a column alone has more rows to a segment
            singles = [replace(breakdown, names=[n], only_lead=True) for n in breakdown.names]
            is_weak = is_weak or sum(self.warn_of_weak(single)[1] for single in singles) > 0
            has_lapse = has_lapse or sum(map(self._warn_of_lapses, singles)) > 0
        if n_tested and not (is_weak or has_lapse):
            total = breakdown.segments.height
            tested = counted(total, breakdown.noun)
            self.draft.findings.append(
                f"No {breakdown.noun} has a clearly worse {running(lead.title)} than the rest "
                f"({f'{n_tested:,} of ' * (n_tested < total)}{tested} tested)."
            )
        self._warn_of_small(breakdown)

    def warn_of_weak(self, breakdown: Breakdown) -> tuple[int, bool]:
        """Gives back how many segments were tested, and whether any is weak."""
        study, n_tested, warnings = breakdown.study, 0, []
        by_rows = not (
            breakdown.effort.is_large
            or study.design.repeats
            or breakdown.segments.height > MAX_TESTED
        )
        for standing in sorted(self.standings, key=lambda each: each.model.name != self.chosen):
            name = standing.model.name
            if (judged := breakdown.judged(name)).is_empty() or breakdown.segments.height < 2:
                continue
            tests = (_against_rows if by_rows else _against_segments)(breakdown, standing)
            tested = judged.join(tests, on=SEGMENT, maintain_order="left").drop_nulls("p")
            n_tested = max(n_tested, tested.height)
            if (weak := tested.filter(pl.col("p") < SIGNIFICANT)).height:
                warnings.append((name, _warning(breakdown, name, weak)))
        self.draft.warnings.extend(text for _, text in warnings[:MAX_MODELS_NAMED])
        if others := [quoted(name) for name, _ in warnings[MAX_MODELS_NAMED:]]:
            self.draft.warnings.append(
                f"By {breakdown.subject}, there are weak spots for {joined(others)} too."
            )
        rest = "the other rows" if by_rows else "the mean of the others, by their intervals,"
        method = (
            f"A segment or period is called clearly worse than {rest} when p is under "
            f"{SIGNIFICANT}, after Benjamini and Hochberg's adjustment."
        )
        if n_tested and method not in self.draft.methods:
            self.draft.methods.append(method)
        return n_tested, bool(warnings)

    def warn_of_reversals(self, breakdown: Breakdown) -> None:
        """Where the best model overall loses to another, with intervals that do not meet."""
        lead, best = breakdown.study.lead, self.leader.name
        rows = ", each on its own rows" if self.leader.rows_differ else ""
        estimates = breakdown.estimates.filter(~pl.col("small"))
        pairs = estimates.filter(model=best).join(
            estimates, on=SEGMENT, maintain_order="left_right"
        )
        lower, upper = pl.col("lower"), pl.col("upper")
        loses = (
            lower > pl.col("upper_right")
            if lead.better == "lower"
            else upper < pl.col("lower_right")
        )
        lost = pairs.filter(loses).sort(-(pl.col("value") - pl.col("value_right")).abs())
        for (other,), own in list(lost.group_by("model_right", maintain_order=True))[
            :MAX_MODELS_NAMED
        ]:
            places = (
                f"{segment} ({number(value)} against {number(others)})"
                for segment, value, others in own[SEGMENT, "value", "value_right"].rows()
            )
            self.draft.warnings.append(
                f"{quoted(best)} leads overall on {running(lead.title)}, but has a worse "
                f"{running(lead.title)} than {quoted(other)} in {joined(places, 3)}{rows}."
            )

    def _warn_of_lapses(self, breakdown: Breakdown) -> bool:
        """Gives back whether the chosen model's decisions fail anywhere."""
        before = len(self.draft.warnings)
        for model in self.in_use:
            tested = lapses(breakdown, model)
            method = (
                f"The recall or specificity of {quoted(model.name)} is called far lower in a "
                f"segment or period when it is under {NOTABLE:.0%} of that elsewhere, with an "
                f"adjusted p under {SIGNIFICANT}."
            )
            if tested.height and method not in self.draft.methods:
                self.draft.methods.append(method)
            failed = tested.filter(pl.col("p") < SIGNIFICANT)
            rule = "" if model.threshold is None else f"At a threshold of {model.threshold_text}, "
            for (title,), own in failed.group_by("metric", maintain_order=True):
                self.draft.warnings.append(
                    f"{rule}{quoted(model.name)} has a far lower {running(str(title))} "
                    f"{_where(breakdown, own)}."
                )
        return len(self.draft.warnings) > before

    def _warn_of_small(self, breakdown: Breakdown) -> None:
        if (small := breakdown.segments.filter("small")).is_empty():
            return
        names = f": {'; '.join(sorted(small[SEGMENT]))}" if small.height <= 6 else ""
        self.draft.warnings.append(
            f"{small.height:,} of {counted(breakdown.segments.height, breakdown.noun)} "
            f"{'is' if small.height == 1 else 'are'} too small to judge "
            f"({breakdown.smallness}){names}."
        )


def _where(breakdown: Breakdown, weak: pl.DataFrame) -> str:
    places = joined(
        f"{place} ({number(value)} against {number(rest)} elsewhere)"
        for place, value, rest in weak["place", "value", "rest"].head(MAX_NAMED).rows()
    )
    if weak.height > MAX_NAMED:
        return f"in {counted(weak.height, breakdown.noun)}; the worst of them are {places}"
    return f"where {places}"


def _warning(breakdown: Breakdown, model: str, weak: pl.DataFrame) -> str:
    """Of the `weak` segments, worst first. A worse one that is not among them must be named too."""
    lead, named = breakdown.study.lead, weak.head(MAX_NAMED)
    text = f"{quoted(model)} has a clearly worse {running(lead.title)} {_where(breakdown, weak)}."

    gain = pl.col(lead.title) * lead.gain(1)
    unsure = breakdown.reports.filter(
        gain < lead.gain(named["value"][-1]),
        ~pl.col(SEGMENT).is_in(weak[SEGMENT].implode()),
        model=model,
    ).sort(gain)
    if unsure.height:
        others = (f"{name} ({number(value)})" for name, value in unsure[SEGMENT, lead.title].rows())
        text += f" It looks no better in {joined(others, 2)}, but there chance may explain it."
    return text


def _against_rows(breakdown: Breakdown, standing: Standing) -> pl.DataFrame:
    study, model, labels = breakdown.study, standing.model, breakdown.segments[SEGMENT]
    numbered = breakdown.segments[breakdown.keys].with_row_index("_segment")
    found = model.run(
        weak_segments,
        frame=model.rows.join(numbered, on=breakdown.keys, nulls_equal=True, maintain_order="left"),
        metric=study.lead.metric,
        over={"at": pl.col("_segment").cast(pl.String)},  # numbers would be cut into ranges
        min_rows=FEW_OF_A_CLASS if study.task == "binary" else FEW,
    )
    places = found["segment"].str.strip_prefix("at = ").cast(pl.Int64)
    return pl.DataFrame([labels.gather(places), found["rest_value"], found["p_adjusted"]], _TESTS)


def _against_segments(breakdown: Breakdown, standing: Standing) -> pl.DataFrame:
    """From the intervals, which need no resampling of large data, and which allow for repeats."""
    lead, name = breakdown.study.lead, standing.model.name
    value, n = pl.col(lead.title), pl.col("n")
    others = n.sum() - n
    segments = (
        breakdown.reports.filter(value.is_not_null(), model=name)
        .select(
            SEGMENT, "small", rest=((value * n).sum() - value * n) / others, part=others / n.sum()
        )
        .filter(~pl.col("small"), pl.col("part") > 0)
        .join(breakdown.estimates.filter(model=name), on=SEGMENT, how="left")
    )
    whole = standing[lead]
    if whole.lower is None or whole.upper is None:
        return pl.DataFrame([], _TESTS)

    def p_value(rest: float, part: float, value: float, lower: float, upper: float) -> float | None:
        margin = whole.margin / part**0.5
        elsewhere = Figure(rest, None, rest - margin, rest + margin)
        return p_of_worse(Figure(value, None, lower, upper), elsewhere, lead.better)

    rows = segments["rest", "part", "value", "lower", "upper"].rows()
    p = pl.lit(pl.Series([p_value(*row) for row in rows], dtype=pl.Float64))
    # Those that were passed over count among the tests.
    adjusted = benjamini_hochberg(p.fill_null(1.0))
    return segments.select(SEGMENT, "rest", p=pl.when(p.is_not_null()).then(adjusted))
