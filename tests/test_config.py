import json
from pathlib import Path

import jsonschema
import pytest
from helpers import ROWS, evaluate_files, refusal, write_files
from ruamel.yaml import YAML

from evalreport.config.loading import load_config
from evalreport.config.schema import Config

ROOT = Path(__file__).parent.parent
GOOD = "task: binary\ndata:\n  path: p.csv\n  truth: y\nmodels:\n  m:\n    probability: p\n"
BOMB = "a0: &a0 [x, x, x, x, x, x]\n" + "".join(f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 9))


@pytest.mark.parametrize(
    ("config", "words"),
    [
        (GOOD + "    treshold: 0.3\n", ["line 8", "treshold", "Did you mean 'threshold'"]),
        (GOOD.replace("task", "tsak"), ["line 1", "Did you mean 'task'"]),
        (GOOD.replace("binary", "binery"), ["line 1", "binery", "'binary'"]),
        (GOOD.replace("probability: p", "probability: prob_forrest"), ["line 7", "Did you mean 'prob_forest'"]),
        (GOOD.replace("p.csv", "q.csv"), ["q.csv", "Did you mean 'p.csv'"]),
        (GOOD + "    threshold: high\n", ["line 8", "'high'", "number"]),
        (GOOD + "    threshold: 30\n", ["line 8", "30", "0 to 1"]),
        (GOOD + "    logit: p\n", ["only one of"]),
        (GOOD + "primary: auc_roc\n", ["line 8", "roc_auc"]),
        (GOOD + "baseline: n\n", ["line 8", "no model 'n'"]),
        (GOOD + "slices: [{column: p, bin: [1]}]\n", ["line 8", "Did you mean 'bins'"]),
        (GOOD + "slices: [{column: p, bins: [2, 1]}]\n", ["rise"]),
        (GOOD + "  m:\n    score: p\n", ["line 8", "duplicate key 'm'", "line 6"]),
        (GOOD.replace("  path", "\tpath"), ["line 3", "tab"]),
        (GOOD.replace("  path", "\u3000path").replace("  truth", "\u3000truth"), ["line 3", "full-width space"]),
        (GOOD.replace("task: ", "task："), ["line 1", "full-width colon"]),
        (GOOD.replace("task: ", "task:\xa0"), ["line 1", "no-break space"]),
        (GOOD.replace("p.csv", r'"C:\Users\p.csv"'), ["line 3", "backslash"]),
        (GOOD.replace("p.csv", r'"data\new.csv"'), ["line 3", "backslash"]),
        (GOOD.replace("probability: p", "probability: {class}"), ["line 7", "quotes"]),
        (GOOD + "intervals: {resamples: 1000000}\n", ["line 8", "20000"]),
        (GOOD + "intervals: {level: 95}\n", ["line 8", "95"]),
        (GOOD + "".join(f"  m{n}: {{score: p}}\n" for n in range(100)), ["limit of 100"]),
        (GOOD + "title: " + "[" * 5000 + "]" * 5000, ["nesting"]),
        (GOOD + "title: &a [*a]\n", ["aliases"]),
        (GOOD + BOMB, ["aliases"]),
        (GOOD + "#" * 1_000_001, ["1,000,000 bytes"]),
        (GOOD + "encoding: cp932\n", ["line 8", "belongs under `data`"]),
        (GOOD + "metrics: [sensitivity]\n", ["line 8", "Did you mean 'recall'"]),
        (GOOD + "slices: y\n", ["line 8", "[y]"]),
        (GOOD + "    threshold: ０.５\n", ["line 8", "full-width", "0.5"]),
        (GOOD.replace("truth: y", "truth: y\u3000# 正解"), ["line 4", "full-width space"]),
        (GOOD + "title: Study: phase 2\n", ["line 8", "colon in quotes"]),
        (GOOD + "gates: [{model: m, metric: brier, at_most: 5}]\n", ["line 8", "fractions"]),
        ("", ["task", "models"]),
        ((GOOD + "title: 評価\n").encode("cp932"), ["UTF-8"]),
    ],
    ids=lambda given: "-".join(given) if isinstance(given, list) else "",
)
def test_config_errors_name_the_line_and_the_fix(tmp_path, config, words):
    message = refusal(evaluate_files, tmp_path, config, {"p.csv": "y,p,prob_forest\n1,0.7,1\n0,0.2,0\n"})
    assert all(word in message for word in words), message


def test_yaml_as_people_type_it(tmp_path):
    config = (
        "\ufefftask: binary\r\ntitle: 2026\r\ndata: {path: 'sub\\p.csv', truth: y}\r\nslices:\r\nmodels:\r\n"
        "  007: &shared {probability: p}\r\n  no: {<<: *shared, threshold: 1e-1}\r\n"
    )
    results = evaluate_files(tmp_path, config, {"sub/p.csv": "y,p\n1,0.7\n0,0.2\n"})
    assert (results.title, [(model.name, model.threshold) for model in results.models]) == (
        "2026",
        [("007", 0.5), ("no", 0.1)],
    )


def test_fixed_choices_and_metrics_take_any_case(tmp_path):
    rest = (
        "primary: F1\nmetrics: [ＭＣＣ]\nlanguage: JA\ngates: [{model: m, metric: Recall, at_least: 0, judge: Value}]\n"
    )
    typed, plain = (
        evaluate_files(tmp_path, text, {"p.csv": ROWS}).model_dump()
        for text in (GOOD.replace("binary", "Binary") + rest, GOOD + rest.replace("ＭＣＣ", "mcc").lower())
    )
    assert typed == plain


def test_estimator_parameters_get_real_types(tmp_path):
    params = '{a: null, b: 3, c: 1e-3, d: true, e: gini, f: "3", g: [1, 2], h: None}'
    text = f"task: binary\ndata: {{dataset: iris}}\nmodels: {{m: {{estimator: SVC, params: {params}}}}}"
    config, _ = load_config(write_files(tmp_path, text, {}))
    expected = {"a": None, "b": 3, "c": 0.001, "d": True, "e": "gini", "f": "3", "g": [1, 2], "h": None}
    assert config.models["m"].params == expected


def test_the_published_schema_is_current_and_takes_the_examples():
    schema = json.loads((ROOT / "docs/config.schema.json").read_text("utf-8"))
    assert set(schema["properties"]) == set(Config.model_fields), "run: make schema"
    for name, section in Config.model_json_schema()["$defs"].items():
        assert set(schema["$defs"][name]["properties"]) == set(section["properties"]), "run: make schema"
    for example in (ROOT / "configs").glob("*.yaml"):
        jsonschema.validate(YAML(typ="safe").load(example), schema)
    assert not jsonschema.Draft202012Validator(schema).is_valid({"task": "binary", "models": {"m": {"treshold": 1}}})


@pytest.mark.parametrize(
    ("more", "meant"),
    [
        ({"data": {"truth": {"time": "t", "evnt": "e"}}}, "event"),
        ({"test_sets": {"u": {"models": {"a": {"probabilty": "p"}}}}}, "probability"),
        ({"models": {"path": {"runs": [{"predicton": "p"}]}}}, "prediction"),
    ],
)
def test_a_mistyped_key_gets_the_nearest_of_its_own_section(more, meant):
    config = {"task": "binary", "data": {"truth": "y"}, "models": {"a": {"probability": "p"}}, **more}
    assert f"Did you mean '{meant}'" in refusal(load_config, config)


def test_an_estimators_numbers_are_numbers_in_each_run(tmp_path):
    runs = "[{params: {random_state: 1}}, {params: {random_state: 2}}]"
    models = f"{{m: {{estimator: DecisionTreeClassifier, runs: {runs}}}}}"
    config = f"task: multiclass\ndata: {{dataset: iris}}\nmodels: {models}"
    assert evaluate_files(tmp_path, config, {}).estimates[0].runs == 2
