"""Drafts `task: ranking`: from TREC's files, from rows of queries and items, and from lists of ids."""

import re
from pathlib import Path

from evalreport.config.directions import leaning
from evalreport.config.paths import text_name
from evalreport.config.schema import OPEN
from evalreport.drafting.entries import ConfigDraft, Entry, ModelDraft, TaskDraft, TrueColumns
from evalreport.drafting.files import first_line
from evalreport.drafting.input_file import InputFile
from evalreport.drafting.keys import dividers
from evalreport.drafting.non_models import candidates
from evalreport.errors import EvalReportError, examples
from evalreport.tables.table import Table

_TREC = {
    "judgments": (rb"\S+\s+(Q?\d+(\.\d)?)\s+\S+\s+-?\d+", ["query", "item", "relevance"]),
    "run": (rb"\S+\s+Q?0\s+\S+\s+\d+\s+[-+.\deE]+\s+\S+", ["query", "item", "rank", "score"]),
    "BEIR": (rb"query-id\tcorpus-id\tscore", ["query-id", "corpus-id", "score"]),
}
_QUERY = r"q_?id|query|(query|topic|search|srch)_(id|no)|クエリ(id)?"
_ASKER = r"(user|topic|customer|session|question|impression|request)(_id)?|ユーザー?(id)?"
_ITEM = (
    r"(doc(ument)?|item|passage|chunk|corpus|product|prop|movie|candidate|article)(_?id|_?no)?|pid|url|(文書|商品)(id)?"
)
_GRADE = r"rel(evance|evant)?(_(label|grade|score))?|grade|judge?ment|qrel|gain|is_relevant|click(ed)?|適合度|関連度"
_RANK = r"(.+_)?(rank|position)|rank_.+|順位"
_RELEVANT = r"(relevant|gold|positive|expected|ground_truth|true|target)_(.+_)?(ids?|docs?|documents|items?)|relevant"
_FEWEST_SCORES = 10  # fewer whole numbers are a grade or a flag
_RANKED = r".*(retriev|rank|recommend|top_?(k|\d+|$)).*"


def _trec_kind(path: Path) -> str | None:
    line = first_line(path)
    return next((kind for kind, (pattern, _) in _TREC.items() if re.fullmatch(pattern, line)), None)


def draft_trec(paths: list[Path]) -> ConfigDraft | None:
    kinds = {path: _trec_kind(path) for path in paths}
    if "run" not in kinds.values() or None in kinds.values():
        return None
    # Their columns are fixed, so the rows need no reading.
    by_kind: dict[str | None, list[InputFile]] = {"judgments": [], "run": []}
    for path, kind in kinds.items():
        file = InputFile(Table(text_name(path), _TREC[str(kind)][1], lambda positions, numeric: [], 0))
        file.take("BEIR judgments" if kind == "BEIR" else f"TREC {kind}", *file.columns)
        by_kind["run" if kind == "run" else "judgments"].append(file)
    if len(by_kind["judgments"]) != 1:
        raise EvalReportError(f"{examples(paths)}: pass TREC runs together with one file of judgments (qrels).")
    main, form = by_kind["judgments"][0], Entry("format", "trec")
    models = [(file, ModelDraft(None).add(Entry("path", file.name)).add(form)) for file in by_kind["run"]]
    settings = [Entry("task", "ranking", "these are TREC's judgments and runs")]
    layout = list(map(Entry, ("query", "item", "truth"), main.columns)) if "BEIR" in kinds.values() else [form]
    return ConfigDraft(settings, [Entry("path", main.name), *layout], models, main, [main, *by_kind["run"]])


def _rankers(file: InputFile, free: list[str]) -> list[ModelDraft]:
    ranks = [column for column in file.matching(_RANK) if column in free and not file.holds_fractions(column)]
    scores = [column for column in free if column not in ranks and file.numbers(column) is not None]
    named = [column for column in scores if column in file.outputs]
    varied = [] if ranks else [column for column in scores if len(file.values(column)) > _FEWEST_SCORES]
    scores = named or list(filter(file.holds_fractions, scores)) or varied
    models = []
    for column in scores or ranks:
        name = file.hint(column).model if named else re.sub(r"_?(rank|position)_?", "", column) or None
        entry = Entry("score", column, "higher must mean better") if scores else Entry("rank", column, "1 is the best")
        if scores and leaning(column) == "lower":
            entry = Entry("rank", column, "by its name, the lowest comes first; if the highest does, it is a `score`")
        models.append(ModelDraft(name).add(entry, column))
    return models


def _of_rows(main: InputFile, files: list[InputFile], grade: str) -> TaskDraft | None:
    """A row for each item of a query. Users and items alone may be ratings or clicks, unless something is ranked."""
    is_ranked = any(file.matching(_RANK) for file in files)
    queries = [*main.matching(_QUERY), *(main.matching(_ASKER) if is_ranked or main.matching("rel.*") else [])]
    if not queries or main.numbers(grade) is None or all(file.is_unique(queries[0]) for file in files):
        return None
    query, items = queries[0], [*main.matching(_ITEM), *main.named("id")][:1]
    is_scored = any(model for file in files for model in _rankers(file, candidates(file)) if grade not in model.columns)
    # With no column of items, a query may repeat for the models or the runs of a long table.
    is_listed = main.matching(_ITEM) or not (
        main.settles([query], grade) or dividers(main) or query in main.matching(_ASKER)
    )
    if not (is_scored and is_listed):
        return None
    item = Entry("item", items[0] if items else OPEN, "the column that names a query's items; add one if there is none")
    data = [Entry("query", query, "its items are ranked against each other"), item]
    truth = TrueColumns(main, [grade], "the grade of each item")
    return TaskDraft("ranking", f"each {query} has several items", truth, _rankers, data=data, key=[query, *items])


def _of_lists(main: InputFile, files: list[InputFile], relevant: str) -> TaskDraft | None:
    """A row for each query. Lists of labels, which are sets and not orders, look the same but for their names."""

    def find_models(file: InputFile, free: list[str]) -> list[ModelDraft]:
        known = set(main.label_lists(relevant) or main.values(relevant))
        columns = [column for column in free if known.intersection(file.label_lists(column) or [])]
        return [
            ModelDraft(file.hint(c).model if c in file.outputs else c).add(Entry("prediction", c, "ids, best first"), c)
            for c in columns
            if not ((inner := file.expanded(c)) and any(map(inner.holds_fractions, inner.columns)))
        ]

    ranked = [m.columns[0] for file in files for m in find_models(file, [c for c in file.free if c != relevant])]
    queries = main.matching(_QUERY) or main.matching(_ASKER)
    is_named = main.matching(_QUERY) or relevant in main.matching(_RELEVANT)
    is_named = is_named or any(c in ranked and "class" not in c for file in files for c in file.matching(_RANKED))
    if not (ranked and is_named):
        return None
    queries = [column for column in (*queries, *main.named("id")) if all(file.has(column) for file in files)][:1]
    data = [Entry("query", query, "it names the query") for query in queries]
    truth = TrueColumns(main, [relevant], "the relevant ids")
    return TaskDraft("ranking", "each row has a ranked list", truth, find_models, data=data, key=queries)


def guess_ranking(files: list[InputFile], given: str | None) -> TaskDraft | None:
    for main in files:
        named = [*main.matching(_RELEVANT), *main.matching(_GRADE), *main.named("truth"), *main.find("rating")]
        for column in main.find(given) if given else [column for column in named if not main.holds_fractions(column)]:
            return _of_lists(main, files, column) or _of_rows(main, files, column)
    return None
