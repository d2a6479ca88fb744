"""validate.py SCHEMA PIPELINE...: prints the pipelines that a JSON Schema rejects."""

import json
import sys
from pathlib import Path

import jsonschema
import yaml

schema = json.loads(Path(sys.argv[1]).read_text())
jsonschema.Draft7Validator.check_schema(schema)
for name in sys.argv[2:]:
    errors = jsonschema.Draft7Validator(schema).iter_errors(yaml.safe_load(Path(name).read_text()))
    if error := jsonschema.exceptions.best_match(errors):
        print(f"{name}: {error.message}")
