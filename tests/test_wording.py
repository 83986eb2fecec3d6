"""The catalogues, and how numbers are written."""

import re
import string
from pathlib import Path

import pytest
from helpers import declared_metrics

import evalreport
from evalreport.tasks import TASKS
from evalreport.text import shared_start
from evalreport.wording.catalogue import Wording, languages
from evalreport.wording.notation import Notation, p_value, percent

ENGLISH = Wording("en").messages
SOURCE = "\n".join(path.read_text("utf-8") for path in Path(evalreport.__file__).parent.rglob("*.py"))


def fields(message):
    return {name for _, name, _, _ in string.Formatter().parse(message) if name}


@pytest.mark.parametrize("language", languages())
def test_no_catalogue_lacks_a_message_or_a_field(language):
    messages = Wording(language).messages
    assert {key: fields(text) for key, text in messages.items()} == {key: fields(text) for key, text in ENGLISH.items()}


def test_every_metric_has_its_wording():
    metrics = [metric for task in TASKS.values() for metric in declared_metrics(task)]
    needed = {f"undefined.{metric.undefined}" for metric in metrics}
    for naming in (metric.named for metric in metrics):
        stems = [f"metric.{naming.family}", *([f"average.{naming.average}"] if naming.average else [])]
        needed |= {f"{stem}.{part}" for stem in stems for part in ("name", "formula", "reading")}
    assert needed - set(ENGLISH) == set()


def test_every_message_named_in_the_source_exists():
    named = set(re.findall(r'say\("([\w.]+)"', SOURCE))
    named |= {f"undefined.{reason}" for reason in re.findall(r'Undefined\("(\w+)"', SOURCE)}
    named |= {f"note.{code}.title" for code in re.findall(r'code="(\w+)"', SOURCE)}
    assert len(named) > 100
    assert named - set(ENGLISH) == set()


def test_japanese_uses_the_terms_of_the_field():
    text = "".join(Wording("ja").messages.values())
    terms = "混同行列,正解率,適合率,再現率,特異度,F1 スコア,平均二乗誤差,決定係数,自由度調整済み決定係数,過学習"
    assert [term for term in terms.split(",") if term not in text] == []


@pytest.mark.parametrize(
    ("span", "in_target_units", "text"),
    [
        ((0.97912, 0.96, 0.99), False, "0.979"),
        ((0.97912, 0.9788, 0.9794), False, "0.97912"),
        ((0.99996, 0.9, 1.0), False, "0.99996"),
        ((-0.35, -0.8, 0.03), False, "−0.350"),
        ((54.549, 51.4, 58.2), True, "54.5"),
        ((2975.2, 2639, 3387), True, "2,975"),
        ((1.234e-6, 1.1e-6, 1.4e-6), True, "1.23×10⁻⁶"),
        ((1.234e9, 1.1e9, 1.4e9), True, "1.23×10⁹"),
        ((1e9 + 4.2, 1e9 + 3, 1e9 + 5), True, "1,000,000,004.2"),
    ],
)
def test_digits_suit_the_interval_and_the_scale(span, in_target_units, text):
    assert Notation.fitting([span], in_target_units=in_target_units)(span[0]) == text


def test_nothing_rounds_to_certainty():
    assert (p_value(1e-300), percent(0.9999), percent(1e-9), percent(1.0)) == ("< 0.001", "99.99%", "<0.001%", "100%")


def test_a_shared_start_ends_between_words():
    assert shared_start(["resnet50_lr_seed_10", "resnet50_lr_seed_11"]) == "resnet50_lr_"
    assert shared_start(["alone_with_a_long_name"]) == shared_start(["first", "second"]) == ""
