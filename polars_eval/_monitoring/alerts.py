"""The statistical test behind `monitor`'s alerts, for one metric of many series at once.

A series is one segment of one model. Let x be the metric's value in the tested period, r its value
in the pooled reference periods, and g the transform that `scale_for` picks. The test is a t test of
g(x) − g(r), whose variance is

    V = var(g(x)) + var(g(r)) + τ² / m + τ² / k

The first two terms are sampling variances, from `SampleEstimate.on_scale`. τ² is the variance of
the true value between periods, which `AlertRule.period_variance` estimates from the k reference
periods. m is 1 for a single period, and `WINDOW` for a window of periods. `AlertRule.test` turns V
into bounds on x − r, and alerts if all values within them are worse by more than the margin.

The test assumes that:

- rows, or else the clusters that the user names, are independent, and so are x and r;
- g(x) − g(r) is about normal;
- periods vary independently, so a trend or a season that the reference lacks counts as a change;
- the periods in a window, or in the reference, have about equal weight;
- τ² is known. With a short reference and no margin, false alarms can thus exceed their nominal
  rate.

benchmarks/monitoring.py measures the rate of false alarms and the power.

Arrays have a row per series and a column per period, in order. NaN stands for no value.
"""

from dataclasses import dataclass

import numpy as np

from polars_eval._formulas.arrays import Bools, Floats, Ints
from polars_eval._formulas.distributions import t_critical_value
from polars_eval._formulas.scales import Arcsine, Scale, Untransformed
from polars_eval._formulas.tolerances import SUMMED_ROUNDING
from polars_eval._metrics.mechanism.declaration import Better, Declaration, oriented

WINDOW = 4  # periods that the second test pools; a choice of ours


def scale_for(declared: Declaration) -> Scale:
    """Picks the scale on which a metric is tested.

    A proportion, or a score between two finite bounds such as AUC, gets the variance-stabilising
    arcsin √p. A mean loss between two finite bounds gets the logit. A metric with one finite bound
    gets the log of its distance from that bound. An unbounded metric is not transformed, and nor is
    a binned calibration error, which noise keeps away from 0.
    """
    if declared.n_bins:
        return Untransformed(*declared.bounds)
    is_loss = declared.form == "mean" and declared.better == "lower"
    is_proportion = np.isfinite(declared.bounds).all() and not is_loss
    return (Arcsine if is_proportion else Scale)(*declared.bounds)


@dataclass(frozen=True)
class ScaledEstimate:
    """A metric's values, with their sampling variance on the scale of the test.

    Attributes
    ----------
    value
        The metric in its own units, not transformed.
    variance
        The sampling variance of the transformed value.
    degrees
        The degrees of freedom of that variance. They are infinite for a closed form.
    noise_bias
        An allowance, in the metric's units, for how far sampling noise alone raises the value. It
        is 0 except for a binned calibration error.
    """

    value: Floats
    variance: Floats
    degrees: Floats | float = np.inf
    noise_bias: Floats | float = 0.0


@dataclass(frozen=True)
class AlertRule:
    """The test of one metric against its reference.

    Attributes
    ----------
    scale
        The transform under which the estimates are taken to be normal.
    better
        Which values are good: higher, lower, or those near zero or one.
    margin
        How much worse than the reference the metric may be without an alert, in its own units.
    alpha
        The significance level of one test, already corrected for the number of tests.
    """

    scale: Scale
    better: Better
    margin: float
    alpha: float

    @property
    def _is_log(self) -> bool:
        """Whether the scale is a log or a logit."""
        return type(self.scale) is Scale and bool(
            np.isfinite([self.scale.low, self.scale.high]).any()
        )

    def period_variance(self, periods: ScaledEstimate, models: Ints) -> tuple[Floats, Floats]:
        """Estimates τ², the variance between the reference's periods beyond that of sampling.

        Returns τ² and k, the number of periods that have a value and a finite variance, each with a
        row per series. `models` numbers the model of each series.

        The estimate is by the method of moments: τ² = max(0, s² − v), where s² is the sample
        variance of the k transformed values and v is the mean of their sampling variances. It is 0
        if k < 2. On a log scale, s² and v are those of the untransformed values (for a logit, of
        the odds) divided by their mean, which agrees with the log to first order.

        Among many segments, some will underestimate τ² by chance, and then raise false alarms. So
        τ² is raised to at least min(median τ², v × median(τ² / v)). The medians are over the same
        model's series with k > 1 and v > 0, and only those are raised. That floor is a choice of
        ours.
        """
        scaled = self.scale.to(periods.value)
        is_known = ~np.isnan(scaled) & np.isfinite(periods.variance)
        n = is_known.sum(axis=1, keepdims=True).astype(np.float64)

        def mean(values: Floats) -> Floats:
            means: Floats = np.where(is_known, values, 0).sum(axis=1, keepdims=True) / n
            return means

        variance = periods.variance
        if self._is_log:  # ratios to the mean, since the log of a loss near 0 is an outlier
            size = np.exp(scaled if np.isfinite(self.scale.low) else -scaled)
            scaled = size / mean(size)
            variance = variance * scaled**2
        observed = mean((scaled - mean(scaled)) ** 2) * n / (n - 1)
        sampling = mean(variance)
        between = np.fmax(observed - sampling, 0.0)
        for model in np.unique(models):
            peers = (models == model)[:, None] & (n > 1) & (sampling > 0)
            if peers.any():
                own, within = between[peers], sampling[peers]
                # The smaller of the two, so that segments of another size do not mislead.
                typical = np.minimum(np.median(own), np.median(own / within) * within)
                between[peers] = np.maximum(own, typical)
        return between, n

    def test(
        self, tested: ScaledEstimate, reference: ScaledEstimate, between: Floats
    ) -> tuple[Floats, Floats, Bools]:
        """Returns lower and upper bounds on `tested` − `reference`, and whether they alert.

        `between` is the variance between periods that applies, τ² / m + τ² / k. With V as in the
        module's docstring, the half-width on the test's scale is h = t × √V. Here t is the critical
        value of Student's t at `alpha`, with the degrees of freedom of `tested`. The test is
        one-sided, except that a metric with a target of zero or one gets `alpha` / 2 on each side.

        The two estimates share h in proportion to their variances. With w = var(g(r)) / V, the
        bounds in the metric's units are

            g⁻¹(g(x) ± (1 − w) × h) − g⁻¹(g(r) ∓ w × h)

        They are widened to include x − r, and the lower one is then reduced by `noise_bias`, though
        not past the metric's lower limit. There is an alert if even the best value within the
        bounds is worse than the reference by more than `margin`.

        On a log or logit scale, the reference's standard error e is first replaced by
        log(1 + t × e) / t. For the log of a loss, t such errors then span its upper margin as
        computed in the metric's own units.
        """
        has_target = self.better not in ("higher", "lower")
        t = t_critical_value(self.alpha / (2 if has_target else 1), np.minimum(tested.degrees, 1e9))
        ref_variance = reference.variance
        if self._is_log:
            # Otherwise one outlier in the reference would excuse any rise.
            ref_variance = (np.log1p(t * np.sqrt(ref_variance)) / t) ** 2
        variance = tested.variance + ref_variance + between
        half_width = np.multiply.outer([-1, 1], t * np.sqrt(variance))
        # The scale has a different slope at each estimate, so each is transformed back by itself.
        share = np.nan_to_num(ref_variance / variance)
        own, ref = self.scale.to(tested.value), self.scale.to(reference.value)
        moved = np.nan_to_num(self.scale.back(ref - share * half_width) - reference.value)
        lower, upper = self.scale.back(own + (1 - share) * half_width) - moved
        lower = np.minimum(lower, tested.value)
        lower = np.maximum(lower - tested.noise_bias, np.minimum(lower, self.scale.low))
        upper = np.maximum(upper, tested.value)
        ideal = {"higher": np.inf, "lower": -np.inf, "zero": 0.0, "one": 1.0}[self.better]
        at_best = oriented(self.better, np.clip(ideal, lower, upper))
        allowed = self.margin + SUMMED_ROUNDING * abs(reference.value)
        is_worse = at_best < oriented(self.better, reference.value) - allowed
        return lower - reference.value, upper - reference.value, is_worse
