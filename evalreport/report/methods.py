"""How the numbers were made: the methods paragraph, provenance, and each metric's formula."""

from collections.abc import Iterator
from dataclasses import replace

from evalreport.report.cells import ABSENT, count_cell, model_cell
from evalreport.report.manifest import Manifest
from evalreport.report.page import Block, Cell, Details, Paragraph, Section, Table
from evalreport.wording.catalogue import split_average
from evalreport.wording.notation import exact
from evalreport.wording.view import View

_LINEARISED = ("roc_auc", "average_precision", "calibration_slope")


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
    yield say("methods.weighted") * data.weighted
    yield say("methods.averages") * any(split_average(key)[1] for key in view.metrics)
    if data.positive is not None:
        yield say("methods.positive", label=data.positive)
    cuts = {model.name: exact(model.threshold) for model in findings.models if isinstance(model.threshold, float)}
    if len(cuts) == len(findings.models) and len(set(cuts.values())) == 1:
        yield say("methods.threshold", thresholds=list(set(cuts.values())))
    elif cuts:
        yield say(
            "methods.threshold", thresholds=[say("list.aside", text=cut, aside=name) for name, cut in cuts.items()]
        )


def _inference(view: View) -> Iterator[str]:
    say, findings, settings = view.say, view.findings, view.findings.settings

    def used(group: str, names: set[str | None]) -> list[str]:
        return [
            text for key, text in say.messages.items() if key.startswith(group) and key.removeprefix(group) in names
        ]

    if not (methods := used("method.", {estimate.method for estimate in findings.estimates})):
        yield say("methods.no_intervals")
        return
    yield say("methods.intervals", level=view.level, methods=say("list.semicolon").join(methods))
    unit = "rows" if findings.data.groups is None else "groups"
    yield say(
        f"methods.resampled_{unit}", resamples=settings.resamples, groups=findings.data.groups, seed=settings.seed
    )
    if settings.blocks:
        yield say(f"methods.blocks_of_{unit}", blocks=settings.blocks)
    yield say("methods.linearised") * any(key in view.metrics for key in _LINEARISED)
    if tests := used("test_method.", {comparison.test for comparison in findings.comparisons}):
        yield say("methods.tests", tests=tests)


def _models(view: View) -> Details:
    say, findings = view.say, view.findings
    rows = [
        [
            replace(model_cell(view, model.name), text=model.name),
            Cell(", ".join(model.gives)),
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


def methods(view: View) -> Section:
    say, check = view.say, view.findings.cross_check
    checked = (
        say("methods.unchecked", limit=check.row_limit) if check.skipped else say("methods.checked", **dict(check))
    )
    paragraph = Paragraph(say.sentences(*_design(view), *_inference(view)))
    return Section("methods", say("methods.title"), [paragraph, Paragraph(checked), _models(view)])


def provenance(view: View, manifest: Manifest) -> Section:
    say, git = view.say, manifest.git
    text = say.sentences(
        say("provenance.made", time=manifest.created, seed=manifest.seed),
        say("provenance.dirty" if git.dirty else "provenance.commit", commit=git.commit[:12]) if git else None,
        manifest.rendered_with and say("provenance.rendered", version=manifest.rendered_with),
    )
    blocks: list[Block] = [Paragraph(text if manifest.verified_source else say("provenance.unverified"))]
    if manifest.inputs:
        rows = [
            [
                Cell(file.name),
                Cell(file.sha256, quiet=True) if file.sha256 else ABSENT,
                *(ABSENT if count is None else count_cell(count) for count in (file.rows, file.size)),
            ]
            for file in manifest.inputs
        ]
        headers = [say("provenance.input"), "SHA-256", say("column.rows"), say("provenance.bytes")]
        blocks.append(Table(headers, rows, text_columns=2))
    versions = say("provenance.versions", versions=", ".join(f"{name} {at}" for name, at in manifest.versions.items()))
    fingerprint = say("provenance.fingerprint", fingerprint=view.findings.data.fingerprint[:12])
    return Section(
        "provenance", say("provenance.title"), [*blocks, Paragraph(say.sentences(fingerprint, versions), "quiet")]
    )


def glossary(view: View) -> Section:
    say = view.say
    parts = list(map(split_average, view.metrics))
    entries = {f"metric.{base}": say.heading(base) for base, _ in parts}
    entries |= {f"average.{average}": say(f"average.{average}.name") for _, average in parts if average}
    rows = [[Cell(name), Cell(say(f"{key}.formula")), Cell(say(f"{key}.reading"))] for key, name in entries.items()]
    symbols = say("glossary.symbols_classes" if view.findings.data.classes else "glossary.symbols_regression")
    headers = list(map(say, ("column.metric", "glossary.formula", "glossary.reading")))
    return Section("glossary", say("glossary.title"), [Table(headers, rows, note=symbols, text_columns=3)])
