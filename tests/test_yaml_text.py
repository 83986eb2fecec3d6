"""Config text as people and programs write it."""

import json
import math

from evalreport.config import yaml_text
from evalreport.config.yaml_text import Document


def test_a_long_line_is_searched_once(monkeypatch):
    searched, slip = [], Document._slip
    monkeypatch.setattr(Document, "_slip", lambda self, line, slips: searched.append(line) or slip(self, line, slips))
    labels = [f"c{number}" for number in range(500)]
    assert Document(f"classes: [{', '.join(labels)}]".encode(), "c").values == {"classes": labels}
    assert searched == [1]


def test_json_escapes_an_emoji_in_two_halves():
    values = {"title": "Run 🚀", "models": {"🌲": {"prediction": "p"}}}
    assert Document(json.dumps(values).encode(), "c").values == values


def test_infinite_parameters_survive_a_dump():
    values = {"models": {"m": {"params": {"C": math.inf, "low": -math.inf, "tol": 1e-05, "word": ".inf"}}}}
    assert Document(yaml_text.dump(values).encode(), "c").values == values


def test_metric_parameters_need_no_quotes():
    assert Document(b"metrics: [precision@10%, f_beta@2]", "c").values == {"metrics": ["precision@10%", "f_beta@2"]}
