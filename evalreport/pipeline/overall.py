"""Each model on all test rows: its metrics, and the diagnostics that share their tallies."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from evalreport.diagnostics.scene import Diagnostic, Scene, Setting
from evalreport.engine.accumulating import Order, Selection
from evalreport.inference.readings import Readings
from evalreport.inference.runs import over_runs
from evalreport.inference.subset import Subset
from evalreport.pipeline.measuring import read_runs
from evalreport.pipeline.plan import Plan
from evalreport.results import Record


@dataclass(frozen=True)
class Assessed:
    scene: Scene
    by_run: list[Readings]  # without their resamples


def diagnostic_orders(diagnostics: Sequence[Diagnostic], setting: Setting) -> Iterator[Order]:
    for diagnostic in (diagnostic for diagnostic in diagnostics if diagnostic.applies(setting)):
        yield from (Order(Selection(), setting.model, summary) for summary in diagnostic.reads(setting))


def _diagnose(diagnostics: Sequence[Diagnostic], scene: Scene) -> None:
    for diagnostic in diagnostics:
        if diagnostic.applies(scene.setting):
            scene.found.extend(list(diagnostic.find(scene)))


def assess(
    diagnostics: Sequence[Diagnostic], subset: Subset, plan: Plan, trivial: dict[str, float | None], setting: Setting
) -> Assessed:
    runs = read_runs(subset, setting.model, plan, "all test rows")
    scene = Scene(setting, subset, over_runs(runs, subset), trivial)
    _diagnose([diagnostic for diagnostic in diagnostics if not diagnostic.needs_baseline], scene)
    subset.engine.release(subset.selection, setting.model)
    bare = [{key: replace(reading, resamples=None, left_out=None) for key, reading in run.items()} for run in runs]
    return Assessed(scene, bare)


def against_baseline(diagnostics: Sequence[Diagnostic], scenes: list[Scene], baseline: str) -> list[Record]:
    waiting = [diagnostic for diagnostic in diagnostics if diagnostic.needs_baseline]
    scenes = [replace(scene, setting=replace(scene.setting, baseline=baseline), found=[]) for scene in scenes]
    scenes[0].subset.engine.expect(order for scene in scenes for order in diagnostic_orders(waiting, scene.setting))
    for scene in scenes:
        _diagnose(waiting, scene)
    return [record for scene in scenes for record in scene.found]
