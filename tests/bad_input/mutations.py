"""Ways to damage a valid file. Each takes its bytes and a seeded generator."""

import json
import re

import onnx
from google.protobuf.message import Message

ODD_VALUES = (
    None,
    True,
    -1,
    0,
    1,
    3,
    2**63,
    1.5,
    1e308,
    "",
    "x",
    "\x00",
    "图",
    [],
    [[]],
    [None],
    ["x"],
    [-1],
    {},
    {"a": 1},
)
ODD_NUMBERS = (-2, -1, 0, 1, 2, 3, 7, 8, 16, 2**31 - 1)
ODD_WORDS = ("", "0", "-1", "9" * 30, "9" * 5000, "(", ")", "{", "}", "[", '"', "%", "@", "nan", "1e999", "图", "²")


def of_bytes(content, rng):
    at = rng.randrange(len(content) if rng.random() < 0.5 else min(len(content), 1500))
    return rng.choice(
        [content[:at], *[content[:at] + rng.randbytes(1) + content[at + 1 :]] * 4, content[:at] + content[at + 1 :]]
    )


def of_words(content, rng):
    words = re.split(r"(\W)", content.decode())
    filled = [at for at, word in enumerate(words) if word.strip()]
    for _ in range(rng.randint(1, 2)):
        words[rng.choice(filled)] = rng.choice(ODD_WORDS) if rng.random() < 0.4 else words[rng.choice(filled)]
    return "".join(words).encode()


def of_lines(content, rng):
    lines = content.splitlines(keepends=True)
    at = rng.randrange(len(lines))
    lines[at : at + rng.randint(0, 2)] = rng.choices(lines, k=rng.randint(0, 1))
    return b"".join(lines)


def of_json(content, rng):
    document = json.loads(content)
    places, pending = [], [document]
    while pending:
        each = pending.pop()
        for key in each if isinstance(each, dict) else range(len(each)):
            places.append((each, key))
            pending += [each[key]] if isinstance(each[key], dict | list) else []
    holder, key = rng.choice(places)
    alike = [other[name] for other, name in places if name == key]
    if rng.random() < 0.2:
        del holder[key]
    else:
        holder[key] = json.loads(json.dumps(rng.choice(rng.choice([ODD_VALUES, alike]))))
    return json.dumps(document).encode()


def of_fields(content, rng):
    """Of an ONNX model, which stays well-formed protobuf."""
    model = onnx.ModelProto.FromString(content)
    places, pending = [], [model]
    while pending:
        message = pending.pop()
        for field, value in message.ListFields():
            places.append((message, field, value))
            if field.message_type:
                pending += [value] if isinstance(value, Message) else value
    message, field, value = rng.choice(places)
    alike = rng.choice([other for _, each, other in places if each is field])
    if rng.random() < 0.2 or isinstance(value, Message):
        message.ClearField(field.name)
    elif isinstance(value, str | bytes):
        setattr(message, field.name, alike)
    elif isinstance(value, int | float):
        setattr(message, field.name, rng.choice(range(1, 14) if field.enum_type else ODD_NUMBERS))
    elif rng.random() < 0.3:
        del value[rng.randrange(len(value))]
    elif field.message_type or rng.random() < 0.3:
        value.extend([rng.choice(alike)])
    else:
        value[rng.randrange(len(value))] = rng.choice(ODD_NUMBERS if isinstance(value[0], int) else alike)
    return model.SerializeToString()
