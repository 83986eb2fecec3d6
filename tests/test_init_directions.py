"""A score's name settles its direction only where it leaves no doubt."""

import pytest

from evalreport.config.directions import known_direction, shared_direction

NAMES = {
    "lower": ["wer", "MSE", "toxicity_score", "latencyMs", "cost_usd", "eval/loss", "Word error rate", "不合格"],
    "higher": ["acc_norm", "Exact match", "rougeL", "pass@1", "judge_score", "score", "tokens_per_second", "得点"],
    None: ["risk_score", "neg_log_loss", "error_free", "attack_success", "toxicity_accuracy", "length", "answer", ""],
}


@pytest.mark.parametrize("direction", NAMES)
def test_directions(direction):
    assert {name: known_direction(name) for name in NAMES[direction]} == dict.fromkeys(NAMES[direction], direction)


def test_an_unknown_word_may_turn_a_known_one_round():
    names = ["cost_savings", "latency_speedup", "wer_improvement", "error_recovery", "delta_wer", "コスト削減"]
    assert [known_direction(name) for name in names] == [None] * len(names)
    plain = {"whisper_wer": "lower", "mean_abs_error": "lower", "gsm8k_acc": "higher", "answer_relevancy": "higher"}
    assert {name: known_direction(name) for name in plain} == plain


@pytest.mark.parametrize(
    ("name", "columns", "expected"),
    [
        (None, ["loss_bert", "loss_t5"], "lower"),
        (None, ["bert", "t5"], "higher"),
        (None, ["cost_savings"], None),
        ("bert loss", ["score"], None),
        ("risk", ["a", "b"], None),
    ],
)
def test_the_columns_of_several_models(name, columns, expected):
    assert shared_direction(name, columns) == expected
