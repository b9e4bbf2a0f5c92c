"""rclpy's messages, by the name of their type."""

import array
import importlib
from functools import cache
from typing import Any

import numpy as np


@cache
def message_type(name: str) -> Any:
    package, _, kind = name.split("/")
    return getattr(importlib.import_module(f"{package}.msg"), kind)


def build(type_name: str, **fields: Any) -> Any:
    for name, value in fields.items():
        if isinstance(value, np.ndarray):
            # rclpy checks any other sequence one element at a time.
            fields[name] = array.array(value.dtype.char, value.tobytes())
    return message_type(type_name)(**fields)
