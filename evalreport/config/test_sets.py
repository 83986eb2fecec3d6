"""A config with test sets, as one ordinary config for each."""

from typing import Any

from evalreport.config.rules import refuse
from evalreport.config.schema import FILE_KEYS, TEST_SET, Config, ModelConfig, TestSetConfig
from evalreport.errors import ConfigError, quoted, suggestion


def _filled(value: Any, name: str) -> Any:
    if isinstance(value, dict):
        return {key: _filled(item, name) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_filled(item, name) for item in value]
    return value.replace(TEST_SET, name) if isinstance(value, str) else value


def _overridden(shared: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
    where = {"where": shared["where"] | own["where"]} if shared.get("where") and own.get("where") else {}
    return {key: value for key, value in (shared | own | where).items() if value is not None}


def _take_files(section: dict[str, Any]) -> dict[str, Any]:
    return {key: section.pop(key) for key in FILE_KEYS if TEST_SET in str(section.get(key))}


def spelt_out(config: Config, names: list[str]) -> Config:
    """With every set listed, and every file that has the placeholder named in full under its set."""
    values = config.model_dump(exclude_none=True)
    shared, of_models = _take_files(values["data"]), {name: _take_files(own) for name, own in values["models"].items()}
    for name in names:
        listed = config.test_sets.get(name, TestSetConfig())
        for model in listed.models.keys() - config.models.keys():
            raise ConfigError(
                ("test_sets", name, "models", model),
                f"there is no model {quoted(model)}. {suggestion(model, config.models)}",
            )
        models = {
            model: files | listed.models.get(model, ModelConfig()).model_dump(exclude_none=True)
            for model, files in of_models.items()
        }
        own = shared | listed.model_dump() | {"models": {model: keys for model, keys in models.items() if keys}}
        values["test_sets"][name] = _filled(own, name)
    for at, gate in enumerate(config.gates):
        problem = f"there is no test set {quoted(gate.test_set)}. {suggestion(gate.test_set or '', names)}"
        refuse(gate.test_set not in (None, *names), ("gates", at, "test_set"), problem)
    refuse(config.pool and len(names) < 3, ("pool",), f"pooling needs three test sets, and there are {len(names)}.")
    return Config.model_validate(values)


def of_set(config: Config, name: str, *, with_all_rows: bool = False) -> Config:
    """The config that a run on this set alone would have. `with_all_rows` leaves the column of sets unfiltered."""
    values, own = config.model_dump(exclude_none=True, exclude={"test_sets", "pool"}), config.test_sets[name]
    data = _filled(_overridden(values["data"], own.model_dump()), name)
    if (column := data.pop("test_set", None)) and not with_all_rows:
        data["where"] = data.get("where", {}) | {column: name}
    values["data"] = {key: value for key, value in data.items() if key != "models"}
    values["models"] = {
        model: _filled(_overridden(shared, own.models.get(model, ModelConfig()).model_dump(exclude_none=True)), name)
        for model, shared in values["models"].items()
    }
    values["gates"] = [gate for gate in values["gates"] if gate.pop("test_set", name) == name]
    alone = Config.model_validate(values)
    alone._set_name = name
    return alone
