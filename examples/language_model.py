"""Exact match, perplexity and a pass@k leaderboard. The answers are synthetic."""

import polars as pl

import polars_eval as pe


@pe.define_metric(better="higher", task="text", bounds=(0, 1))
def exact_match(truth: pl.Expr, pred: pl.Expr) -> pl.Expr:
    """Share of answers that equal the reference, apart from case and outer spaces."""
    return pred.str.strip_chars().str.to_lowercase() == truth.str.to_lowercase()


answers = pl.DataFrame(
    [
        ("capitals", "Paris", " paris", [-0.02]),
        ("capitals", "Canberra", "Sydney", [-2.3, -0.4, -0.01]),
        ("capitals", "Nairobi", "Nairobi", [-0.1, -0.02, -0.01]),
        ("sums", "42", "42", [-0.3]),
        ("sums", "1089", "1098", [-0.9, -1.7]),
    ],
    schema=["task", "reference", "answer", "reference_logprobs"],
    orient="row",
)

print(
    answers.group_by("task", maintain_order=True).agg(
        exact_match=pl.col("answer").eval.exact_match("reference"),
        perplexity=pl.col("reference_logprobs").eval.token_perplexity(),
    )
)
print(answers.eval.report(truth="reference", pred="answer", metrics="exact_match", by="task"))

# Five samples of each of 120 questions, from each of three models.
samples = pe.datasets.questions()
board = pe.leaderboard(samples, pred="passed", by="model", per="question", metric="pass_at_k(k=3)")
print(pe.table(board))
