"""A score's name settles its direction only where it leaves no doubt."""

import pytest

from evalreport.config.directions import known_direction

NAMES = {
    "lower": ["wer", "MSE", "toxicity_score", "latencyMs", "cost_usd", "eval/loss", "Word error rate", "不合格"],
    "higher": ["acc_norm", "Exact match", "rougeL", "pass@1", "judge_score", "score", "tokens_per_second", "得点"],
    None: ["risk_score", "neg_log_loss", "error_free", "attack_success", "toxicity_accuracy", "length", "answer", ""],
}


@pytest.mark.parametrize("direction", NAMES)
def test_directions(direction):
    assert {name: known_direction(name) for name in NAMES[direction]} == dict.fromkeys(NAMES[direction], direction)
