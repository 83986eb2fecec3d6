"""How the numbers were made: the methods paragraph, provenance, and each metric's formula."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import datetime

from evalreport.report.cells import ABSENT, count_cell, folded_away, model_cell
from evalreport.report.flow import row_flow
from evalreport.report.manifest import Manifest
from evalreport.report.page import Block, Cell, Details, Paragraph, Section, Table
from evalreport.report.statistics import estimators, inference
from evalreport.results import ThresholdChoice
from evalreport.text import capitalised
from evalreport.wording.catalogue import references
from evalreport.wording.notation import exact
from evalreport.wording.view import View

_SOFTWARE = ("python", "numpy", "scipy", "scikit-learn")


def rule_name(view: View, choice: ThresholdChoice) -> str:
    key = "methods.rule_best" if choice.bar is None else "methods.rule_bar"
    return view.say(key, metric=choice.rule, bar=choice.bar)


def _design(view: View) -> Iterator[str]:
    say, findings, data = view.say, view.findings, view.findings.data
    yield say("methods.evaluated", models=len(findings.models), rows=data.n, metric=view.primary)
    if fitting := findings.fitting:
        yield say(f"methods.{fitting.scheme}", train=data.n_train, folds=fitting.folds)
        yield say("methods.stratified") * fitting.stratified
        yield say("methods.whole_groups") * bool(data.groups and fitting.scheme in ("holdout", "folds"))
        yield say("methods.numeric", count=len(fitting.numeric)) * bool(fitting.numeric)
        yield say("methods.categorical", count=len(fitting.categorical)) * bool(fitting.categorical)
        yield say("methods.no_leak")
        yield say("methods.unweighted_fit") * data.weighted
    yield say("methods.pooled") * bool(data.fold_column)
    yield say("methods.balanced", column=data.balanced) if data.balanced else say("methods.weighted") * data.weighted
    yield say("methods.averages") * any(info.average for info in view.metrics.values())
    if data.positive is not None:
        yield say("methods.positive", label=data.positive)
    cuts = {model.name: exact(model.threshold) for model in findings.models if isinstance(model.threshold, float)}
    if len(cuts) == len(findings.models) and len(set(cuts.values())) == 1:
        yield say("methods.threshold", thresholds=list(set(cuts.values())))
    elif cuts:
        yield say(
            "methods.threshold", thresholds=[say("list.aside", text=cut, aside=name) for name, cut in cuts.items()]
        )
    for model in findings.models:
        if isinstance(model.threshold, dict):
            by_label = [say("list.aside", text=exact(cut), aside=label) for label, cut in model.threshold.items()]
            yield say("methods.label_thresholds", model=model.name, thresholds=say.list(by_label, 50))
    if rules := [
        say("list.aside", text=rule_name(view, rule), aside=rule.model) for rule in findings.threshold_choices
    ]:
        yield say("methods.rules", count=data.n_validation, rules=say.list(rules, 50))


def _further(view: View) -> Iterator[str]:
    say, findings = view.say, view.findings
    if counts := [say("list.aside", text=str(model.runs), aside=model.name) for model in findings.models if model.runs]:
        yield say("methods.runs", counts=counts)
    if (costs := findings.settings.costs) is not None:
        yield say("methods.costs", costs=say.list(list(_costs(view, costs)), 30)) * bool(costs)
        is_whole = {"false_positive", "false_negative"} <= costs.keys() or {"over", "under"} <= costs.keys()
        yield say("methods.unlisted_costs") * (not is_whole)
    if findings.data.time and findings.data.time.season:
        yield say("methods.history", season=findings.data.time.season)
    if binned := view.binned_names():
        yield say("methods.binned", metrics=say.list(binned, 30))
    elif findings.settings.streamed:
        yield say("methods.streamed")


def _costs(view: View, costs: dict[str, float | str | dict[str, float]]) -> Iterator[str]:
    say = view.say
    for kind, cost in costs.items():
        if isinstance(cost, dict):
            yield from (
                say("costs.confusion", truth=kind, prediction=other, cost=exact(price)) for other, price in cost.items()
            )
        else:
            yield say(f"costs.{kind}", cost=say("costs.column", column=cost) if isinstance(cost, str) else exact(cost))


def _models(view: View) -> Details:
    say, findings = view.say, view.findings
    rows = [
        [
            replace(model_cell(view, model.name), text=model.name),
            Cell(
                say("list.comma").join(say(f"gives.{kind}") for kind in model.gives),
                say("methods.from_report", model=model.report) if model.report else "",
            ),
            Cell(model.estimator, model.params or "") if model.estimator else ABSENT,
            ABSENT if model.n_features is None else count_cell(model.n_features),
        ]
        for model in findings.models
    ]
    headers = list(map(say, ("column.model", "methods.gives", "methods.estimator", "methods.features")))
    used = [index for index in range(len(headers)) if any(row[index] is not ABSENT for row in rows)]
    table = Table([headers[index] for index in used], [[row[index] for index in used] for row in rows], text_columns=3)
    blocks: list[Block] = [table]
    for kind in ("numeric", "categorical"):
        if names := getattr(findings.fitting, kind, None):
            blocks.append(Paragraph(say(f"methods.{kind}_list", names=say.list(names, 100)), "quiet"))
    return Details(say("methods.models"), blocks)


def _references(view: View, text: str) -> list[Block]:
    works: list[Block] = [Paragraph(work, "quiet") for key, work in references().items() if key in text]
    return [Details(view.say("methods.references", count=len(works)), works)] if works else []


def methods(view: View, manifest: Manifest, further: Iterable[str] = ()) -> Section:
    """The `further` sentences follow those on inference, and may cite any work in wording/references.toml."""
    say, check = view.say, view.findings.cross_check
    checked = (
        say("methods.unchecked", limit=check.row_limit) if check.skipped else say("methods.checked", **dict(check))
    )
    if view.findings.settings.streamed:
        checked = say("methods.unchecked_stream")
    used = [f"{say(f'software.{name}')} {manifest.versions[name]}" for name in _SOFTWARE if name in manifest.versions]
    software = (
        say("methods.software", version=manifest.versions.get("evalreport"), libraries=used)
        if manifest.verified_source
        else None
    )
    texts = [
        say.sentences(*row_flow(say, view.findings), *_design(view), *_further(view)),
        say.sentences(*estimators(view)),
        say.sentences(*inference(view), *further, software),
    ]
    blocks: list[Block] = [Paragraph(text) for text in texts if text]
    blocks += [Paragraph(checked, "quiet")] if check.checked or check.skipped else []
    return Section("methods", say("methods.title"), [*blocks, _models(view), *_references(view, " ".join(texts))])


def provenance(view: View, manifest: Manifest) -> Section:
    say, git = view.say, manifest.git
    text = say.sentences(
        say("provenance.made", time=say.date(datetime.fromisoformat(manifest.created), "moment"), seed=manifest.seed),
        say("provenance.dirty" if git.dirty else "provenance.commit", commit=git.commit[:12]) if git else None,
        manifest.rendered_with and say("provenance.rendered", version=manifest.rendered_with),
    )
    made = Paragraph(text if manifest.verified_source else say("provenance.unverified"))
    blocks: list[Block] = []
    if manifest.inputs:
        rows = [
            [
                Cell(file.name),
                Cell(file.sha256, quiet=True) if file.sha256 else ABSENT,
                *(ABSENT if count is None else count_cell(count) for count in (file.rows, file.size)),
            ]
            for file in manifest.inputs
        ]
        headers = [say("provenance.input"), "SHA-256", say("file.rows"), say("provenance.bytes")]
        blocks.append(Table(headers, rows, text_columns=2))
    versions = say("provenance.versions", versions=", ".join(f"{name} {at}" for name, at in manifest.versions.items()))
    fingerprint = say("provenance.fingerprint", fingerprint=view.findings.data.fingerprint[:12])
    blocks.append(Paragraph(say.sentences(fingerprint, versions), "quiet"))
    return Section("provenance", say("provenance.title"), [made, Details(say("provenance.details"), blocks)])


def glossary(view: View) -> Section | None:
    say = view.say
    entries: dict[str, str] = {}
    for key, info in view.metrics.items():
        if info.family and f"metric.{info.family}.name" in say.messages:
            symbol = re.findall(r"(?<![A-Za-z])[ktτ](?![A-Za-z])", say(f"metric.{info.family}.formula"))
            name = say(
                f"metric.{info.family}.name",
                parameter=[*symbol, "t" if info.family.endswith(("_at_time", "_gain")) else "x"][0]
                if info.parameter
                else "",
            )
            is_alone = sum(other.family == info.family for other in view.metrics.values()) == 1 and not info.average
            entries[f"metric.{info.family}"] = say.heading(key) if is_alone else capitalised(name)
    averages = (info.average for info in view.metrics.values() if f"average.{info.average}.name" in say.messages)
    entries |= {f"average.{average}": say(f"average.{average}.name") for average in averages}
    if not entries:
        return None
    rows = [[Cell(name), Cell(say(f"{key}.formula")), Cell(say(f"{key}.reading"))] for key, name in entries.items()]
    symbols = (
        say("glossary.symbols_classes")
        if view.findings.data.classes
        else say("glossary.symbols_regression") * bool(view.findings.residuals)
    )
    headers = list(map(say, ("column.metric", "glossary.formula", "glossary.reading")))
    table = Table(headers, rows, say("glossary.entries", count=len(rows)), symbols, text_columns=3)
    return Section("glossary", say("glossary.title"), [folded_away(table)])
