"""How far apart two floats may lie and still count as equal. None of these is statistical."""

# Relative, for the result of a few steps of Float64 arithmetic.
ROUNDING = 1e-12

# Relative, for a value that rests on a sum of many weights.
SUMMED_ROUNDING = 1e-11

# Absolute, so that an effective sample size of 29.9999999 is not found to be under 30.
COUNT_ROUNDING = 1e-6
