"""Spans against seqeval, in every scheme and shape of input, and with the rest of the product."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
from helpers import NO_INTERVALS, evaluate, evaluate_files, refusal, value, write_files
from seqeval import scheme as schemes
from seqeval.metrics import classification_report, f1_score
from seqeval.metrics.sequence_labeling import get_entities

import evalreport

TYPES = ("PER", "LOC", "WORK-OF-ART")
PREFIXES = {"IOB1": "IB", "IOB2": "BI", "IOBES": "BIES", "BILOU": "BILU"}
MODELS = {"a": {"prediction": "a"}, "b": {"prediction": "b"}}


def true_tags(random, scheme):
    tags = []
    for _ in range(random.integers(1, 6)):
        kind, length = random.choice(TYPES), random.integers(1, 4)
        first, inside, last, single = {"IOB1": "IIII", "IOB2": "BIIB"}.get(scheme, PREFIXES[scheme])
        prefixes = [single] if length == 1 else [first, *inside * (length - 2), last]
        if scheme == "IOB1" and tags and tags[-1].endswith(kind):
            prefixes[0] = "B"
        tags += ["O"] * length if random.random() < 0.4 else [f"{prefix}-{kind}" for prefix in prefixes]
    return tags


def sentences(seed, scheme="IOB2", n=80):
    """The models' tags are wrong at random, so many of their spans are ill formed."""
    random, vocabulary = (
        np.random.default_rng(seed),
        ["O", *(f"{p}-{kind}" for p in PREFIXES[scheme] for kind in TYPES)],
    )
    table = pd.DataFrame({"sentence": range(n), "y": [true_tags(random, scheme) for _ in range(n)]})
    for model, rate in (("a", 0.15), ("b", 0.5)):
        table[model] = [
            [str(random.choice(vocabulary)) if random.random() < rate else tag for tag in tags] for tags in table["y"]
        ]
    return table


def tokens(table):
    return table.explode(["y", *MODELS], ignore_index=True)


def seqeval_values(table, model, scheme, strict):
    sides = [list(table["y"]), list(table[model])]
    if scheme == "BILOU" and not strict:  # seqeval's default mode knows these only as E and S
        sides = [
            [[{"L": "E", "U": "S"}.get(tag[0], tag[0]) + tag[1:] for tag in tags] for tags in side] for side in sides
        ]
    mode = {"mode": "strict", "scheme": getattr(schemes, scheme)} if strict else {}
    found = classification_report(*sides, output_dict=True, zero_division=0, **mode)
    names = {"precision": "precision", "recall": "recall", "f1": "f1-score"}
    expected = {(key, kind): found[kind][name] for key, name in names.items() for kind in TYPES}
    expected |= {(f"{key}_micro", None): found["micro avg"][name] for key, name in names.items()}
    return expected | {("f1_macro", None): found["macro avg"]["f1-score"]}


@pytest.mark.parametrize("by_token", [False, True])
@pytest.mark.parametrize(
    ("scheme", "strict"), [(s, strict) for s in PREFIXES for strict in (False, True) if (s, strict) != ("IOB1", True)]
)
def test_values_are_those_of_seqeval(scheme, strict, by_token):
    table = sentences(0, scheme)
    given, data = (tokens(table), {"sequence": "sentence"}) if by_token else (table, {})
    results = evaluate("spans", given, MODELS, data, strict=strict, **NO_INTERVALS)
    for model in MODELS:
        expected = seqeval_values(table, model, scheme, strict)
        assert {key: value(results, key[0], model, key[1]) for key in expected} == pytest.approx(expected, abs=1e-12)
    assert results.data.n == len(table)


def test_strict_says_when_it_leaves_true_spans_out():
    table = sentences(0, "IOB1")
    opened_inside = sum(any(tags[first][0] == "I" for _, first, _ in get_entities(tags)) for tags in table["y"])
    notes = evaluate("spans", table, MODELS, strict=True, **NO_INTERVALS).notes
    assert [note.params["count"] for note in notes if note.code == "ill_formed_truth"] == [opened_inside]
    assert "IOB1" in refusal(evaluate, "spans", {"y": [["I-X"]], "a": [["O"]], "b": [["O"]]}, MODELS, strict=True)


@pytest.mark.parametrize("by_token", [False, True])
def test_a_sequence_with_no_output_can_count_as_having_no_spans(by_token):
    table = sentences(5)
    lacks = table["sentence"] % 4 == 0
    given = tokens(table) if by_token else table.copy()
    given.loc[(given["sentence"] % 4 == 0) & ~given["sentence"].duplicated(), "a"] = None
    data = {"sequence": "sentence"} if by_token else {}
    results = evaluate("spans", given, {"a": {"prediction": "a", "missing": "wrong"}}, data, **NO_INTERVALS)
    said = [["O"] * len(tags) if is_lacking else tags for tags, is_lacking in zip(table["a"], lacks, strict=True)]
    assert value(results, "f1_micro") == pytest.approx(f1_score(list(table["y"]), said))
    assert value(results, "answered") == 0.75


def test_errors_are_sorted_by_kind_and_listed_by_sequence():
    table, kinds, wrong = sentences(1), Counter(), {}
    for row in table.itertuples():
        real, said = set(get_entities(row.y)), set(get_entities(row.a))
        for _, first, last in real - said:
            met = [ends for _, *ends in said if ends[0] <= last and first <= ends[1]]
            kinds["wrong_type" if [first, last] in met else "wrong_boundary" if met else "missed"] += 1
        kinds["spurious"] += sum(set(row.y[first : last + 1]) == {"O"} for _, first, last in said)
        wrong[str(row.sentence)] = len(real ^ said)
    results = evaluate("spans", table, MODELS, {"id": "sentence"}, **NO_INTERVALS)
    assert results.span_errors[0].model_dump(exclude={"model", "test_set"}) == kinds
    worst = [(item.row, item.size) for item in results.mistakes if item.model == "a"]
    assert worst == sorted(wrong.items(), key=lambda item: -item[1])[:10]


def test_slices_weights_groups_runs_and_gates_are_of_sequences():
    table = sentences(2).assign(w=lambda own: 1 + own["sentence"] % 3, doc=lambda own: own["sentence"] // 4)
    table["kind"] = np.where(table["sentence"] % 2, "odd", "even")
    models = MODELS | {"both": {"runs": [{"prediction": "a"}, {"prediction": "b"}]}}
    gates = [{"model": "a", "metric": "recall", "class": "PER", "at_least": bar} for bar in (0.01, 0.99)]
    data = {"sequence": "sentence", "weight": "w", "group": "doc"}
    results = evaluate("spans", tokens(table), models, data, slices=["kind"], gates=gates, intervals={"resamples": 200})
    repeated = table.loc[table.index.repeat(table["w"])]
    odd = repeated.query("kind == 'odd'")
    assert value(results, "f1_micro", "a", slice={"kind": "odd"}) == pytest.approx(
        f1_score(list(odd["y"]), list(odd["a"]))
    )
    both = np.mean([f1_score(list(repeated["y"]), list(repeated[model])) for model in MODELS])
    assert (value(results, "f1_micro", "both"), results.data.groups) == (pytest.approx(both), 20)
    assert [gate.passed for gate in results.gates] == [True, False]


@pytest.mark.parametrize(
    ("data", "rows", "words"),
    [
        ("sequence: s", "1,B-X,B-X\n1,O,PERSON\n", ["line 3", "PERSON", "no tag"]),
        ("sequence: s", "1,B-X,B-X\n2,O,O\n1,O,O\n", ["line 4", "already used"]),
        ("sequence: s", "1,B-X,B-X\n1,O,O\n1,O,\n", ["line 4"]),
        ("id: s", """1,"['B-X']","['O']"\n2,"['B-X', 'O']","['O']"\n""", ["line 3", "its truth has 2"]),
    ],
)
def test_bad_input_gets_its_file_and_line(data, rows, words, tmp_path):
    config = f"task: spans\ndata: {{path: p.csv, truth: y, {data}}}\nmodels: {{a: {{prediction: a}}}}"
    message = refusal(evaluate_files, tmp_path, config, {"p.csv": "s,y,a\n" + rows})
    assert [word for word in ("p.csv", *words) if word not in message] == []


@pytest.mark.parametrize("name", ["tokens.csv", "lists.jsonl"])
def test_init_drafts_a_config_that_runs(name, tmp_path, run_cli):
    table = sentences(3)
    tokens(table).to_csv(tmp_path / "tokens.csv", index=False)
    table.to_json(tmp_path / "lists.jsonl", orient="records", lines=True)
    status, printed = run_cli("init", name)
    assert status == 0, printed
    results = evalreport.evaluate(write_files(tmp_path, printed, {}))
    assert value(results, "f1_micro", "b") == pytest.approx(f1_score(list(table["y"]), list(table["b"])))


def test_a_multiclass_run_on_tags_names_the_task():
    results = evaluate("multiclass", tokens(sentences(4)), MODELS, **NO_INTERVALS)
    assert "task: spans" in " ".join(str(results).split())
