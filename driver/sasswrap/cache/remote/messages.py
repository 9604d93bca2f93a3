"""The classes for `reapi.proto`. They are made as this is imported, as generated code fits only some protobufs."""

from __future__ import annotations

import os
import re
from types import SimpleNamespace
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

from sasswrap import files

_MESSAGE = re.compile(r"^message (\w+) \{(.*?)\}", re.MULTILINE | re.DOTALL)
_FIELD = re.compile(r"(repeated )?(\w+) (\w+) = (\d+);")


def _load() -> Any:
    text = files.read(os.path.join(os.path.dirname(__file__), "reapi.proto")).decode()
    file, field = descriptor_pb2.FileDescriptorProto(name="reapi", syntax="proto3"), descriptor_pb2.FieldDescriptorProto
    for name, body in _MESSAGE.findall(text):
        fields = file.message_type.add(name=name).field
        for repeated, kind, field_name, number in _FIELD.findall(body):
            typed = {"type": f"TYPE_{kind.upper()}"} if kind.islower() else {"type_name": kind}
            label = field.LABEL_REPEATED if repeated else field.LABEL_OPTIONAL
            fields.add(name=field_name, number=int(number), label=label, **typed)
    types = descriptor_pool.DescriptorPool().AddSerializedFile(file.SerializeToString()).message_types_by_name
    return SimpleNamespace(**{name: message_factory.GetMessageClass(types[name]) for name in types})


proto = _load()
