"""The statistical test behind `monitor`'s alerts, for one metric of many series at once.

A series is one segment of one model. Let x be the metric's value in the tested period, r its value
in the pooled reference periods, and g the transform that `scale_for` picks. The test is a t test of
g(x) − g(r), whose variance is

    V = var(g(x)) + var(g(r)) + τ² / m + τ² / k

The first two terms are sampling variances, from `SampleEstimate.on_scale`. τ² is the variance of
the true value between periods, which `AlertRule.period_variance` estimates from the k reference
periods. m is 1 for a single period, and `WINDOW` for a window of periods. `AlertRule.test` turns V
into bounds on x − r, and alerts if all values within them are worse by more than the margin.

A few periods show τ² only roughly. So an alert also needs x to be worse at all, whatever the
margin, under a cautious τ² that allows for this as Student's t does.

The test assumes that:

- rows, or else the clusters that the user names, are independent, and so are x and r;
- g(x) − g(r) is about normal;
- periods vary independently, so a trend or a season that the reference lacks counts as a change;
- the periods in a window, or in the reference, have about equal weight;
- τ² is known, if the reference has under `FEW_PERIODS` periods. With no margin, false alarms can
  then exceed their nominal rate.

benchmarks/monitoring.py measures the rate of false alarms and the power.

Arrays have a row per series and a column per period, in order. NaN stands for no value.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from polars_eval._formulas.arrays import Bools, Floats, Ints
from polars_eval._formulas.distributions import t_critical_value
from polars_eval._formulas.proportions import exact_bounds
from polars_eval._formulas.scales import Arcsine, Scale, Untransformed
from polars_eval._formulas.tolerances import SUMMED_ROUNDING
from polars_eval._metrics.mechanism.declaration import Better, Declaration, oriented

WINDOW = 4  # periods that the second test pools; a choice of ours
FEW_PERIODS = 6  # with fewer in the reference, allowing for a rough τ² would leave no power
# These are tuned by benchmarks/monitoring.py. All tests of a series share one estimate of τ², which
# makes Bonferroni's level needlessly strict for that part. With ν degrees of freedom, the level is
# multiplied by 1 + `_SHARED_ERROR` / ν.
_SHARED_ERROR = 20
_FEW_OUTCOMES = 25  # with fewer hits or misses, a proportion gets the exact binomial bounds
_KNOWN = 1e9  # the degrees of freedom of a variance that is known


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
class PeriodVariance:
    """How the reference's periods vary beyond sampling. Each array has a row per series.

    Attributes
    ----------
    estimate, cautious
        The estimate of τ², and a larger value that allows for its error.
    n_periods
        k, the number of periods that have a value and a finite variance.
    is_correlated
        Whether neighbouring periods are clearly more alike than others, which the test does not
        allow for.
    """

    estimate: Floats
    cautious: Floats
    n_periods: Floats
    is_correlated: Bools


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
    either_way
        Whether a change for the better alerts too.
    """

    scale: Scale
    better: Better
    margin: float
    alpha: float
    either_way: bool = False

    @classmethod
    def of(cls, declared: Declaration, margin: float, alpha: float) -> Self:
        return cls(scale_for(declared), declared.better, margin, alpha, declared.should_stay)

    @property
    def _tail(self) -> float:
        """The significance level of one side. It is halved if both sides can alert."""
        return self.alpha / (2 if self.either_way or self.better in ("zero", "one") else 1)

    @property
    def _is_log(self) -> bool:
        """Whether the scale is a log or a logit."""
        return type(self.scale) is Scale and bool(
            np.isfinite([self.scale.low, self.scale.high]).any()
        )

    def period_variance(self, periods: ScaledEstimate, models: Ints) -> PeriodVariance:
        """Estimates τ², the variance between the reference's periods beyond that of sampling.

        `models` numbers the model of each series.

        The estimate is by the method of moments: τ² = max(0, s² − v), where s² is the sample
        variance of the k transformed values and v is the mean of their sampling variances. It is 0
        if k < 2. On a log scale, s² and v are those of the untransformed values (for a logit, of
        the odds) divided by their mean, which agrees with the log to first order.

        Among many segments, some will underestimate τ² by chance, and then raise false alarms. So
        τ² is raised to at least min(median τ², v × median(τ² / v)). The medians are over the same
        model's series with k > 1 and v > 0, and only those are raised. That floor is a choice of
        ours.

        The cautious value is max(τ², s² × (t / z)² − v), where t and z are critical values of
        Student's t with k − 1 degrees of freedom and of the normal distribution. For periods of one
        size, that makes the test a t test against s², unless sampling alone gives a wider margin.
        Segments that vary alike lend each other degrees of freedom. Here s² and v are both lowered
        by what v exceeds the median sampling variance, so that one outlier does not hide a change.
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
        between, degrees = np.fmax(observed - sampling, 0.0), np.fmax(n - 1, 1)
        for model in np.unique(models):
            peers = (models == model)[:, None] & (n > 1) & (sampling > 0)
            if peers.any():
                own, within = between[peers], sampling[peers]
                # The smaller of the two, so that segments of another size do not mislead.
                typical = np.minimum(np.median(own), np.median(own / within) * within)
                between[peers] = np.maximum(own, typical)
                degrees[peers] += _lent_degrees(observed[peers] / within, degrees[peers])
        t = t_critical_value(np.minimum((1 + _SHARED_ERROR / degrees) * self._tail, 0.5), degrees)
        excess = np.where(between > 0, between, observed - sampling)
        known = np.where(is_known | (n == 0), np.nan_to_num(variance), np.nan)
        usual = np.fmin(np.nanmedian(known, axis=1, keepdims=True), sampling)
        widened = (excess + usual) * (t / t_critical_value(self._tail, _KNOWN)) ** 2 - usual
        cautious = np.where(n < FEW_PERIODS, between, np.fmax(widened, between))
        steps = np.nansum(np.diff(np.where(is_known, scaled, np.nan)) ** 2, axis=1, keepdims=True)
        is_gapless = (is_known[:, 1:] & is_known[:, :-1]).sum(axis=1, keepdims=True) == n - 1
        is_smooth = _is_smooth(steps / (observed * (n - 1)), n) & is_gapless
        return PeriodVariance(between, cautious, n, is_smooth & (observed > 2 * sampling))

    def test(
        self, tested: ScaledEstimate, reference: ScaledEstimate, periods: PeriodVariance, m: int
    ) -> tuple[Floats, Floats, Bools]:
        """Returns lower and upper bounds on `tested` − `reference`, and whether they alert.

        `tested` pools `m` periods. The bounds are those under the cautious τ², each drawn in by
        the margin, but never narrower than those under the estimate of τ². There is an alert if
        even the best value within them is worse than the reference by more than `margin`.
        """
        share = 1 / m + 1 / np.fmax(periods.n_periods, 1)
        lower, upper = self._bounds(tested, reference, periods.estimate * share)
        lowest, highest = self._bounds(tested, reference, periods.cautious * share)
        lower = np.minimum(lower, lowest + self.margin)
        upper = np.maximum(upper, highest - self.margin)
        allowed = self.margin + SUMMED_ROUNDING * abs(reference.value)
        if self.either_way:
            loss = abs(np.clip(reference.value, lower, upper) - reference.value)
        else:
            ideal = {"higher": np.inf, "lower": -np.inf, "zero": 0.0, "one": 1.0}[self.better]
            at_best = oriented(self.better, np.clip(ideal, lower, upper))
            loss = oriented(self.better, reference.value) - at_best
        return lower - reference.value, upper - reference.value, loss > allowed

    def _bounds(
        self, tested: ScaledEstimate, reference: ScaledEstimate, between: Floats
    ) -> tuple[Floats, Floats]:
        """Returns r plus the lower and the upper bound on x − r.

        `between` is the variance between periods that applies, τ² / m + τ² / k. With V as in the
        module's docstring, the half-width on the test's scale is h = t × √V. Here t is the critical
        value of Student's t, with the degrees of freedom of `tested`.

        The two estimates share h in proportion to their variances. With w = var(g(r)) / V, the
        bounds in the metric's units are

            g⁻¹(g(x) ± (1 − w) × h) − g⁻¹(g(r) ∓ w × h)

        They are widened to include x − r, and the lower one is then reduced by `noise_bias`, though
        not past the metric's lower limit.

        On a log or logit scale, the reference's standard error e is first replaced by
        log(1 + t × e) / t. For the log of a loss, t such errors then span its upper margin as
        computed in the metric's own units.
        """
        t = t_critical_value(self._tail, np.minimum(tested.degrees, _KNOWN))
        ref_variance = reference.variance
        if self._is_log:
            # Otherwise one outlier in the reference would excuse any rise.
            ref_variance = (np.log1p(t * np.sqrt(ref_variance)) / t) ** 2
        variance = self._variance_of_each_side(tested, t) + ref_variance + between
        half_width = np.array([-1, 1])[:, None, None] * t * np.sqrt(variance)
        # The scale has a different slope at each estimate, so each is transformed back by itself.
        share = np.nan_to_num(ref_variance / variance)
        own, ref = self.scale.to(tested.value), self.scale.to(reference.value)
        moved = np.nan_to_num(self.scale.back(ref - share * half_width) - reference.value)
        lower, upper = self.scale.back(own + (1 - share) * half_width) - moved
        lower = np.minimum(lower, tested.value)
        lower = np.maximum(lower - tested.noise_bias, np.minimum(lower, self.scale.low))
        return lower, np.maximum(upper, tested.value)

    def _variance_of_each_side(self, tested: ScaledEstimate, t: Floats) -> Floats:
        """Returns the sampling variance for the lower and for the upper bound, stacked.

        A proportion with few hits or few misses is far from normal, even as an arcsine. Its
        variance is raised until t standard errors reach Clopper and Pearson's exact bound.
        """
        sides = np.stack([tested.variance] * 2)
        if isinstance(self.scale, Arcsine):
            angle, size = self.scale.to(tested.value), 1 / (4 * tested.variance)
            hits, misses = size * np.sin(angle) ** 2, size * np.cos(angle) ** 2
            few = (np.minimum(hits, misses) < _FEW_OUTCOMES) & np.isfinite(size)
            exact = exact_bounds(hits[few], misses[few], 1 - 2 * self._tail)
            reach = np.arcsin(np.sqrt(exact)) - angle[few]
            needed = (reach / np.broadcast_to(t, few.shape)[few]) ** 2
            sides[:, few] = np.fmax(sides[:, few], needed)
        return sides


def _lent_degrees(ratios: Floats, degrees: Floats) -> float:
    """Estimates the degrees of freedom that some series add to each other's variance.

    `ratios` holds s² / v of each. By chance alone, their logs have a variance of about
    2 / (`degrees` − 1). If they vary by e more, the true ratios agree as well as estimates with
    2 / e degrees of freedom would. We allow no more than one for each other series.
    """
    if len(ratios) < 2 or not (ratios > 0).all():
        return 0.0
    excess = np.log(ratios).var(ddof=1) - np.mean(2 / np.maximum(degrees - 1, 1))
    return float(2 / max(excess, 2 / (len(ratios) - 1)))


def _is_smooth(ratio: Floats, n: Floats) -> Bools:
    """Tests von Neumann's ratio of `n` values at 1%, for neighbours that are alike.

    The ratio is the sum of the squared steps over the sum of the squared deviations. For
    independent normal values it has the mean 2 and the variance 4 (n − 2) / (n² − 1).
    """
    spread = np.sqrt(4 * (n - 2) / (n**2 - 1))
    is_low: Bools = ratio < 2 - t_critical_value(0.01, _KNOWN) * spread
    return is_low & (n >= FEW_PERIODS)
