"""The sentences of Methods on estimators, intervals and tests, for those that this report used."""

from collections.abc import Iterator

from evalreport.results import Topic
from evalreport.wording.notation import exact
from evalreport.wording.view import View


def _used(view: View, group: str, names: set[str | None]) -> list[str]:
    """In the catalogue's order."""
    return [key for key in view.say.messages if key.startswith(group) and key.removeprefix(group) in names]


def _survival(view: View, families: set[str | None]) -> Iterator[str]:
    say, findings = view.say, view.findings
    yield say("methods.follow_up")
    if times := [exact(horizon.time) for horizon in findings.follow_up[0].horizons]:
        yield say("methods.horizons", times=times)
    if measures := _used(view, "measure.", families):
        yield say("methods.measures", measures=list(map(say, measures)))
    yield say("methods.fixed_weights") * bool(findings.calibration)


def estimators(view: View) -> Iterator[str]:
    say, findings, settings = view.say, view.findings, view.findings.settings
    families = {info.family for info in view.metrics.values()}
    if findings.follow_up:
        yield from _survival(view, families)
    if Topic.DEPTH in view.topics:
        yield say("methods.ranking", relevant=exact(float(settings.options.get("relevant", 1))))
    if Topic.SPANS in view.topics:
        yield say("methods.spans")
        yield say("methods.spans_strict" if settings.options.get("strict") else "methods.spans_lenient")
    if "calibration_slope" in families:
        yield say("methods.recalibration")
        yield view.if_intervals("methods.miscalibrated") or ""
    if any(item.curve for item in findings.calibration):
        yield say("methods.smooth")
        yield view.if_intervals("methods.smooth_band") or ""
    yield say("methods.net_benefit") * any(item.net_benefit for item in findings.thresholds)


def _resampling(view: View) -> Iterator[str]:
    say, data, settings = view.say, view.findings.data, view.findings.settings
    unit = "batches" if data.time else "rows" if data.groups is None else "groups"
    drawn = {"resamples": settings.resamples, "groups": data.groups, "seed": settings.seed}
    if time := data.time:
        yield say("methods.batches", steps=time.steps, batches=time.batches, reach=time.correlation_steps)
    yield say("methods.whole_clusters") * (unit == "groups")
    clusters = say(f"methods.clustered_{time.clustered}") if time and time.clustered else ""
    yield say("methods.two_way", clusters=clusters) * bool(clusters)
    yield say("methods.few_clusters") * (unit != "rows")
    yield say(f"methods.resampled_{'two_way' if clusters else unit}", clusters=clusters, **drawn)
    if settings.blocks:
        yield say(f"methods.blocks_of_{unit}", blocks=settings.blocks)
    if view.findings.follow_up:
        yield say("methods.influence")
    else:
        yield say("methods.linearised") * any(info.linearised for info in view.metrics.values())
    yield say("methods.fold_widening") * bool(data.fold_column)


def _tests(view: View) -> Iterator[str]:
    say, findings = view.say, view.findings
    if tests := _used(view, "test_method.", {comparison.test for comparison in findings.comparisons}):
        yield say("methods.tests", tests=list(map(say, tests)))
    yield say("methods.single_run") * ("test_method.runs" in tests and not all(one.runs for one in findings.models))
    yield say("methods.against_trivial") * (Topic.RESIDUALS in view.topics)
    if gaps := [gap for gap in findings.slice_gaps if gap.p_adjusted is not None]:
        yield say("methods.slices", count=len(gaps))
        yield say("methods.shared_clusters") * bool(findings.data.groups or findings.data.time)
        yield say("methods.within_groups") * bool(findings.within_gaps)
    yield say("methods.slice_comparisons") * any(item.p_adjusted is not None for item in findings.slice_comparisons)
    yield say("methods.spreads") * any(item.high is not None for item in findings.spreads)


def inference(view: View) -> Iterator[str]:
    say, findings = view.say, view.findings
    if methods := _used(view, "method.", {estimate.method for estimate in findings.estimates}):
        scopes = {
            "f1": say("scope.f1") * any(info.family == "f1" for info in view.metrics.values()),
            "smooth": say("scope.smooth") * bool(methods[1:]),
            "rest": say("scope.rest") * bool(methods[1:]),
        }
        listed = say("list.semicolon").join(say(key, **scopes) for key in methods)
        yield say("methods.intervals", level=view.level, methods=listed)
        yield from _resampling(view)
        yield from _tests(view)
    else:
        yield say("methods.no_intervals")
    if findings.segment_search and findings.segment_search.columns:
        yield say("methods.segments", count=len(findings.segment_search.columns))
        by_placements = view.primary == "roc_auc" and findings.data.positive is not None
        yield say("methods.placements") * by_placements or say("methods.capped")
