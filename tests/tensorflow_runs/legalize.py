"""Prints, as JSON, what TensorFlow makes of each .mlir file. It is a program, since TensorFlow may crash."""

import json
import sys
from pathlib import Path

import tensorflow as tf


def legalize(path):
    try:
        return tf.mlir.experimental.run_pass_pipeline(path.read_text(), "tfe-legalize-tfg")
    except tf.errors.OpError as error:
        return f"rejected: {error.message}"


if __name__ == "__main__":
    print(json.dumps({path.stem: legalize(path) for path in map(Path, sys.argv[1:])}))
