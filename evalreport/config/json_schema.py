"""The config's JSON Schema, for editors. `make schema` saves it in docs/."""

import json
from typing import Any

from evalreport.config.schema import Config


def json_schema() -> dict[str, Any]:
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **Config.model_json_schema()}


if __name__ == "__main__":
    print(json.dumps(json_schema(), indent=1))
