"""Running an exported model."""

import numpy as np
import onnxruntime

TYPES = {"tensor(string)": object, "tensor(float)": np.float32, "tensor(double)": np.float64}


def served(path, columns):
    """The labels and the probabilities of these columns, by name."""
    session = onnxruntime.InferenceSession(path)
    feed = {x.name: np.array(columns[x.name], TYPES[x.type]) for x in session.get_inputs()}
    return session.run(["label", "probabilities"], feed)
