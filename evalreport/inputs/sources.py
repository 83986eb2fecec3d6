"""Opens the tables that a config names, and lines their rows up."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from evalreport.config.loading import Origin
from evalreport.config.schema import Config, FileConfig, ModelConfig
from evalreport.errors import ConfigError, EvalReportError, Key, quoted, suggestion
from evalreport.inputs import joining
from evalreport.inputs.class_columns import PLACEHOLDER, captured, is_by_class
from evalreport.results import Note
from evalreport.tables.formats import from_frame, open_table
from evalreport.tables.stray_rows import refuse_stray_rows
from evalreport.tables.table import Arrow, Table
from evalreport.text import folded

DATASET_TRUTH = "target"


@dataclass
class Sources:
    """Tables whose rows correspond one to one."""

    main: Table
    by_model: dict[str, Table]
    ids: Arrow | None
    lengths: dict[str, int]  # of each file, by its path in the config
    notes: list[Note]


def truth_columns(config: Config) -> list[str]:
    return config.data.truth_columns or [DATASET_TRUTH]


def data_columns(config: Config) -> dict[Key, str]:
    """The main table's columns that have a role, by the key that names them."""
    data = config.data
    roles = {"id": data.id, "weight": data.weight, "group": data.group, "fold": data.fold}
    roles["split"] = data.parts.column if data.parts else None
    columns: dict[Key, str] = {("data", "truth", at): column for at, column in enumerate(truth_columns(config))}
    if config.task != "multilabel":
        columns = {("data", "truth"): truth_columns(config)[0]}
    return columns | {("data", role): column for role, column in roles.items() if column}


def model_columns(name: str, model: ModelConfig) -> dict[Key, str]:
    """The columns that a model names outright, not through a pattern."""
    columns: dict[Key, str] = {}
    for kind, value in model.columns.items():
        if isinstance(value, dict):
            columns |= {("models", name, kind, label): column for label, column in value.items()}
        elif not is_by_class(value):
            columns["models", name, kind] = value
    return columns


def patterns(model: ModelConfig) -> list[str]:
    return [value for value in model.columns.values() if isinstance(value, str) and is_by_class(value)]


def open_sources(config: Config, origin: Origin, frame: Any) -> Sources:
    opened: dict[tuple[Path, str | None], Table] = {}
    lengths: dict[str, int] = {}
    named = {folded(column) for column in data_columns(config).values()}
    named |= {folded(column) for pair in config.models.items() for column in model_columns(*pair).values()}
    shapes = {pattern for model in config.models.values() for pattern in patterns(model)} - {PLACEHOLDER}

    def wanted(header: str) -> bool:
        return header in named or any(captured(pattern, header) for pattern in shapes)

    def open_file(file: FileConfig) -> Table:
        path, data = origin.resolve(str(file.path)), config.data
        inherited = {"encoding": file.encoding or data.encoding}
        if data.path in (None, file.path):
            inherited |= {"sheet": file.sheet or data.sheet, "decimal": file.decimal or data.decimal}
        file = file.model_copy(update=inherited)
        if (path, file.sheet) not in opened:
            table = open_table(path, file, wanted)
            first = next(iter(opened.values()), table)
            if not table.decimal and table.separator and table.separator == first.separator:
                table = replace(table, decimal=data.decimal)  # files saved alike write their numbers alike
            opened[path, file.sheet] = table
        lengths[str(file.path)] = len(opened[path, file.sheet])
        return opened[path, file.sheet]

    main = _given_table(config, frame) or (open_file(config.data) if config.data.path else None)
    own = {name: open_file(model) for name, model in config.models.items() if model.path}
    main = main or _first_with_truth(config, own)
    by_model = {name: own.get(name, main) for name in config.models}
    _require_columns(config, main, by_model)
    for table in {id(table): table for table in (main, *by_model.values())}.values():
        _refuse_stray_rows(config, table, [name for name in by_model if by_model[name] is table])
    return _aligned(config, main, by_model, lengths)


def _given_table(config: Config, frame: Any) -> Table | None:
    if frame is not None:
        return from_frame("the DataFrame", frame)
    if not config.data.dataset:
        return None
    from sklearn import datasets

    bunch = getattr(datasets, f"load_{config.data.dataset}")(as_frame=True)
    truth = bunch.target if config.task == "regression" else bunch.target_names[bunch.target]
    return from_frame(f"the {config.data.dataset} data set", bunch.data.assign(**{DATASET_TRUTH: truth}))


def _first_with_truth(config: Config, own: dict[str, Table]) -> Table:
    if pathless := [name for name in config.models if name not in own]:
        raise ConfigError(("data", "path"), f"name the file that holds the columns of the model {quoted(pathless[0])}.")
    holders = (table for name, table in own.items() if _holds_truth(config, name, table, truth_columns(config)[0]))
    return next(holders, next(iter(own.values())))


def _holds_truth(config: Config, name: str, table: Table, column: str) -> bool:
    """Whether a model's file has this column, and the model does not read it as its own output."""
    model = config.models[name]
    outputs = [*model_columns(name, model).values()]
    outputs += [pattern.replace(PLACEHOLDER, label) for pattern in patterns(model) for label in truth_columns(config)]
    is_output = folded(column) in map(folded, outputs) and (config.task == "multilabel" or not patterns(model))
    return bool(table.positions(column)) and not is_output and not (patterns(model) and table.is_array)


def _require_columns(config: Config, main: Table, by_model: dict[str, Table]) -> None:
    wanted = [(key, column, main) for key, column in data_columns(config).items()]
    wanted += [(("slices", at), part.column, main) for at, parts in enumerate(config.slicings) for part in parts]
    wanted += [(("data", "features", at), column, main) for at, column in enumerate(config.data.features or [])]
    for name, table in by_model.items():
        wanted += [(key, column, table) for key, column in model_columns(name, config.models[name]).items()]
    for key, column, table in wanted:
        if not table.positions(column):
            raise ConfigError(key, f"{table.name} has no column {quoted(column)}. {suggestion(column, table.names)}")


def _refuse_stray_rows(config: Config, table: Table, models: list[str]) -> None:
    read = [(key[2], column) for name in models for key, column in model_columns(name, config.models[name]).items()]
    read += [("prediction", column) for column in truth_columns(config)]
    labels = [column for kind, column in read if kind == "prediction" and config.task != "regression"]
    refuse_stray_rows(table, labels, [column for _, column in read if column not in labels], config.classes or [])


def _aligned(config: Config, main: Table, by_model: dict[str, Table], lengths: dict[str, int]) -> Sources:
    id_column = config.data.id
    ids = joining.unique_ids(main, id_column) if id_column else None
    joined, by_position = {id(main): main}, []
    for name, table in by_model.items():
        if id(table) in joined:
            continue
        if id_column and table.positions(id_column):
            joined[id(table)] = joining.join_by_id(main, ids, table, id_column)
        elif id_column and not table.is_array:
            raise EvalReportError(
                f"{table.name} has no column {quoted(id_column)} to join on. {suggestion(id_column, table.names)}"
            )
        else:
            joined[id(table)] = joining.pair_by_position(main, table)
            by_position.append(name)
        for column in truth_columns(config):
            if _holds_truth(config, name, table, column):
                joining.check_same_truth(main, joined[id(table)], column, config)
    notes = [Note(code="paired_by_position", params={"models": by_position})] if by_position else []
    return Sources(main, {name: joined[id(table)] for name, table in by_model.items()}, ids, lengths, notes)
