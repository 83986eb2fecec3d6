"""Rankings against trec_eval, in every shape of input, and with the rest of the product."""

import helpers
import numpy as np
import pandas as pd
import pytest
import pytrec_eval
from helpers import NO_INTERVALS, codes, estimate, evaluate_files, refusal, value, write_files

import evalreport
from evalreport.inputs import loader

TREC_NAMES = {"ndcg": "ndcg", "map": "map", "map@5": "map_cut_5", "mrr": "recip_rank", "r_precision": "Rprec"}
TREC_NAMES |= {
    f"{stem}@{k}": f"{name}_{k}"
    for stem, name in {"ndcg": "ndcg_cut", "precision": "P", "recall": "recall", "hit": "success"}.items()
    for k in (5, 10)
} | {"hit@1": "success_1"}
MEASURES = {"ndcg_cut", "P", "ndcg", "map", "map_cut", "recip_rank", "Rprec", "recall", "success"}
DATA = {"query": "q", "item": "d", "truth": "grade"}
MODELS = {"a": {"score": "a"}, "b": {"score": "b"}}


def judged_and_scored(seed, queries=25):
    """With ties, negative grades, unjudged and unranked items, and ids whose order as text is not that as numbers."""
    random = np.random.default_rng(seed)
    rows = [(q, d) for q in range(1, queries + 1) for d in random.choice(150, random.integers(1, 30), replace=False)]
    table = pd.DataFrame(rows, columns=["q", "d"])
    n, q = len(table), table["q"]
    grade = pd.Series(random.choice([-1, 0, 0, 0, 1, 2, 3], n)).mask(q == 3, 0)
    table["grade"] = grade.astype("Int64").mask((random.random(n) < 0.25) | (q == 1))
    for model in MODELS:
        table[model] = (grade / 2 + random.normal(size=n)).round().add(0.5).mask(random.random(n) < 0.15)
    table["a"] = table["a"].mask(q == 2)
    return table.assign(kind=np.where(q % 2, "odd", "even"), w=1 + q % 3, user=q // 2).sample(frac=1, random_state=seed)


def nested(table, column, kind):
    known = table.dropna(subset=column)
    return {
        str(q): {str(d): kind(v) for d, v in zip(own["d"], own[column], strict=True)} for q, own in known.groupby("q")
    }


def by_query(table, model, relevant=1):
    """A judged query that the model lacks scores 0, as under `trec_eval -c`."""
    judgments = nested(table, "grade", int)
    found = pytrec_eval.RelevanceEvaluator(judgments, MEASURES, relevant).evaluate(nested(table, model, float))
    scores = pd.DataFrame(found).T.reindex(list(judgments), fill_value=0).rename(index=int)
    return pd.DataFrame({key: scores[name] for key, name in TREC_NAMES.items()})


def evaluate(table, data=None, models=MODELS, **rest):
    return evalreport.evaluate({"task": "ranking", "data": DATA | (data or {}), "models": models, **rest}, table)


def as_trec(table, folder):
    judged = table.dropna(subset="grade")
    (folder / "qrels.txt").write_text("".join(f"{row.q} 0 {row.d} {row.grade}\n" for row in judged.itertuples()))
    for model in MODELS:
        run = table.dropna(subset=model)[["q", "d", model]].itertuples(index=False)
        (folder / f"{model}.txt").write_text("".join(f"{q} Q0\t{d}  0 {score} {model}\n" for q, d, score in run))
    models = {model: {"path": str(folder / f"{model}.txt"), "format": "trec"} for model in MODELS}
    return {"path": str(folder / "qrels.txt"), "format": "trec"}, models


def as_one_table(table, folder):
    table[["q", "d", "grade", *MODELS]].to_csv(folder / "all.csv", index=False)
    return DATA | {"path": str(folder / "all.csv")}, MODELS


def as_file_a_model(table, folder):
    for column in ("grade", *MODELS):
        table.dropna(subset=column)[["q", "d", column]].to_parquet(folder / f"{column}.parquet", index=False)
    models = {model: {"path": str(folder / f"{model}.parquet"), "score": model} for model in MODELS}
    return DATA | {"path": str(folder / "grade.parquet")}, models


@pytest.mark.parametrize("shape", [as_trec, as_one_table, as_file_a_model])
@pytest.mark.parametrize(("seed", "relevant"), [(0, 1), (1, 2)])
def test_values_are_those_of_trec_eval(shape, seed, relevant, tmp_path):
    table = judged_and_scored(seed)
    data, models = shape(table, tmp_path)
    config = {"task": "ranking", "data": data, "models": models, "relevant": relevant, "metrics": list(TREC_NAMES)}
    results = evalreport.evaluate(config | NO_INTERVALS)
    for model in MODELS:
        expected = by_query(table, model, relevant)
        assert {key: value(results, key, model) for key in TREC_NAMES} == pytest.approx(dict(expected.mean()), abs=1e-9)
        assert estimate(results, "map", model).n == len(expected)
    assert {"cases_not_in_truth", "nothing_relevant", "queries_lacking", "unjudged_items", "tied_scores"} <= codes(
        results
    )


def test_lists_of_ids_give_the_same_and_say_nothing_of_judgments():
    table = judged_and_scored(2).query("grade > 0 or a == a").assign(grade=lambda own: own["grade"].clip(0, 1))
    table = table[table["q"].isin(table.query("grade == 1")["q"])].assign(a=lambda own: own["a"] + own["d"] / 1024)
    lists = pd.DataFrame({"y": table.query("grade == 1").groupby("q")["d"].agg(list)})
    ranked = table.dropna(subset="a").sort_values("a", ascending=False).groupby("q")["d"].agg(list)
    lists["a"] = [ranked.get(query, []) for query in lists.index]
    config = {"task": "ranking", "data": {"truth": "y"}, "models": {"a": {"prediction": "a"}}}
    results = evalreport.evaluate(config | NO_INTERVALS | {"metrics": list(TREC_NAMES)}, lists)
    assert {key: value(results, key) for key in TREC_NAMES} == pytest.approx(
        dict(by_query(table, "a").mean()), abs=1e-9
    )
    assert "judged@10" not in [info.key for info in results.metrics]
    assert {curve.metric for curve in results.depth_curves} == {"ndcg_at_k", "precision_at_k", "recall_at_k"}


@pytest.mark.parametrize("primary", ["map", "hit@1"])
def test_single_queries_and_curves(primary):
    table = judged_and_scored(3)
    a, b = by_query(table, "a"), by_query(table, "b")
    results, gain = evaluate(table, primary=primary, baseline="b", **NO_INTERVALS), a[primary] - b[primary]
    assert results.case_differences[0].differences == pytest.approx(sorted(gain), abs=1e-6)
    assert (results.changes[0].fixed, results.changes[0].broken) == ((gain > 0).sum(), (gain < 0).sum())
    listed = [row for row in results.changed_rows if row.kind == "broken"]
    assert [gain[int(row.row)] for row in listed] == pytest.approx(sorted(gain[gain < 0])[:10])
    worst = [a[primary][int(row.row)] for row in results.mistakes if row.model == "a"]
    assert worst == pytest.approx(sorted(a[primary])[:10])
    curves = {
        item.metric: dict(zip(item.depths, item.values, strict=True))
        for item in results.depth_curves
        if item.model == "a"
    }
    assert [curves["ndcg_at_k"][5], curves["precision_at_k"][10]] == pytest.approx(
        list(a[["ndcg@5", "precision@10"]].mean()), abs=1e-6
    )
    ranked = table.dropna(subset="a").astype({"d": str}).sort_values(["a", "d"], ascending=False).groupby("q").head(5)
    judged = ranked["grade"].notna().groupby(ranked["q"]).mean().reindex(a.index, fill_value=0)
    assert curves["judged_at_k"][5] == pytest.approx(judged.mean(), abs=1e-6)


def test_slices_weights_groups_runs_and_gates_are_of_queries():
    table = judged_and_scored(4)
    a, b = by_query(table, "a")["map"], by_query(table, "b")["map"]
    models = MODELS | {"both": {"runs": [{"score": "a"}, {"score": "b"}]}}
    gates = [{"model": "a", "metric": "map", "at_least": bar} for bar in (0.01, 0.99)]
    results = evaluate(
        table, {"weight": "w", "group": "user"}, models, slices=["kind"], gates=gates, intervals={"resamples": 200}
    )
    weight, odd = 1 + a.index % 3, a.index % 2 == 1
    assert value(results, "map", "a", slice={"kind": "odd"}) == pytest.approx(np.average(a[odd], weights=weight[odd]))
    assert value(results, "map", "both") == pytest.approx(np.average((a + b) / 2, weights=weight))
    assert results.data.groups == (a.index // 2).nunique()
    assert [gate.passed for gate in results.gates] == [True, False]
    assert "needs one value for all" in refusal(evaluate, table, slices=["d"])
    config = {"task": "ranking", "data": DATA, "models": MODELS}
    assert "of your own" in refusal(evalreport.evaluate, config, table, metrics=[evalreport.Metric("m", max, "higher")])


def test_a_stream_refuses_queries_that_it_would_cut(tmp_path, monkeypatch):
    data, models = as_one_table(judged_and_scored(0), tmp_path)
    monkeypatch.setattr(loader, "BATCH_VALUES", 200)
    config = {"task": "ranking", "data": data, "models": models}
    assert "not all together" in refusal(evalreport.evaluate, config, stream=True)


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ("1,x,1,.5\n2,x,0,.1\n1,x,0,.2\n", ["line 4", "listed twice"]),
        ("1,x,1,.5\n,y,0,.1\n", ["line 3", "missing"]),
        ("1,x,1,.5\n1,,0,.1\n", ["line 3", "no id"]),
        ("1,x,1,.5\n1,y,good,.1\n", ["line 3", "good"]),
    ],
)
def test_bad_input_gets_its_file_and_line(rows, words, tmp_path):
    config = "task: ranking\ndata: {path: p.csv, query: q, item: d, truth: grade}\nmodels: {a: {score: a}}"
    message = refusal(evaluate_files, tmp_path, config, {"p.csv": "q,d,grade,a\n" + rows})
    assert [word for word in ("p.csv", *words) if word not in message] == []


@pytest.mark.parametrize(("gap", "line"), [("", 3), ("\n \n", 5)])
def test_a_trec_run_names_the_line_of_an_item_listed_twice(gap, line, tmp_path):
    """The ids differ only past their first eight letters."""
    config = "task: ranking\ndata: {path: qrels, format: trec}\nmodels: {a: {path: run, format: trec}}"
    run = f"1 Q0 document-1 1 .9 a\n1 Q0 document-2 2 .8 a\n{gap}1 Q0 document-2 3 .7 a\n"
    assert f"run, line {line}," in refusal(evaluate_files, tmp_path, config, {"qrels": "1 0 x 1\n", "run": run})


@pytest.mark.parametrize("shape", [as_trec, as_one_table, as_file_a_model])
def test_init_drafts_a_config_that_runs(shape, tmp_path, run_cli):
    table = judged_and_scored(5)
    shape(table, tmp_path)
    for path in tmp_path.glob("*.csv"):
        pd.read_csv(path).rename(columns={"q": "qid", "d": "docid"}).to_csv(path, index=False)
    for path in tmp_path.glob("*.parquet"):
        pd.read_parquet(path).rename(columns={"q": "qid", "d": "docid", "a": "score", "b": "score"}).to_parquet(path)
    status, printed = run_cli("init", *sorted(path.name for path in tmp_path.iterdir()))
    assert status == 0, printed
    results = evalreport.evaluate(write_files(tmp_path, printed, {}))
    assert [value(results, "map", model) for model in MODELS] == pytest.approx(
        [by_query(table, model)["map"].mean() for model in MODELS]
    )


def test_a_binary_run_on_a_ranking_names_the_task(tmp_path):
    table = (
        judged_and_scored(6).dropna().assign(y=lambda own: own["grade"] > 0).rename(columns={"q": "qid", "d": "docid"})
    )
    config = "task: binary\ndata: {path: p.csv, truth: y}\nmodels: {a: {score: a}}\nintervals: {resamples: 0}"
    results = evalreport.evaluate(write_files(tmp_path, config, {"p.csv": table.to_csv(index=False)}))
    assert "task: ranking" in " ".join(str(results).split())


def listed(truth, ranked, **data):
    return helpers.evaluate("ranking", {"y": truth, "p": ranked}, {"m": {"prediction": "p"}}, data, **NO_INTERVALS)


@pytest.mark.parametrize("separator", " ,;|")
def test_ids_parted_in_one_cell_are_not_taken_for_one_id(separator):
    assert "as a list" in refusal(listed, ["d2", "d1"], [f"d1{separator}d2"] * 2)
    assert "as a list" in refusal(listed, ["d2", f"d1{separator}d3"], [["d1", "d2"]] * 2)
    assert value(listed(["Star Wars", "Up"], [["Up", "Star Wars"]] * 2), "mrr") == 0.75


def test_padding_and_lacking_queries():
    results = listed([[1], [2], [3]], [[5, 1, -1, -1], [2, -1, -1, -1], [-1] * 4], na_values=[-1])
    assert (value(results, "mrr"), value(results, "answered")) == pytest.approx((0.5, 2 / 3))


def test_ids_written_in_another_way_are_refused():
    assert "another way" in refusal(listed, [["007"]] * 10, [[f"D{item}" for item in range(9)]] * 10)


def test_a_rank_of_minus_one_is_not_the_best():
    columns, data = {"q": [1, 1], "d": ["a", "b"], "y": [1, 0], "r": [-1, 1]}, {"query": "q", "item": "d"}
    assert "na_values" in refusal(helpers.evaluate, "ranking", columns, {"m": {"rank": "r"}}, data)
    assert value(helpers.evaluate("ranking", columns, {"m": {"rank": "r"}}, data | {"na_values": [-1]}), "mrr") == 0


def test_a_trec_run_joins_judgments_that_have_a_header(tmp_path):
    config = "task: ranking\ndata: {path: q.tsv, query: query-id, item: corpus-id, truth: score}\n"
    files = {"q.tsv": "query-id\tcorpus-id\tscore\n1\ta\t1\n", "run": "1 Q0 b 1 9.0 m\n1 Q0 a 2 8.0 m\n"}
    assert value(evaluate_files(tmp_path, config + "models: {m: {path: run, format: trec}}", files), "mrr") == 0.5


def test_a_distance_is_no_score():
    columns, data = {"q": [1, 1], "d": ["a", "b"], "y": [1, 0], "distance": [0.1, 0.9]}, {"query": "q", "item": "d"}
    assert "`rank`" in refusal(helpers.evaluate, "ranking", columns, {"m": {"score": "distance"}}, data)
    assert value(helpers.evaluate("ranking", columns, {"m": {"rank": "distance"}}, data), "mrr") == 1


def test_a_least_grade_of_0_is_the_one_that_methods_name():
    table = {"q": [1, 1, 2, 2], "d": list("abab"), "y": [0, -1, -1, 1], "s": [2, 1, 2, 1]}
    config = {"task": "ranking", "data": {"truth": "y", "query": "q", "item": "d"}, "models": {"m": {"score": "s"}}}
    assert evalreport.evaluate(config | {"relevant": 0}, table).settings.options == {"relevant": 0}
