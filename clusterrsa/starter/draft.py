"""A TOML file with comments, in which users' text stays text."""

import json
import re
import textwrap
from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass
class Draft:
    """The lines of a study file, and what its author still has to do."""

    lines: list[str] = field(default_factory=list)
    to_do: list[str] = field(default_factory=list)

    def table(self, *keys: str) -> None:
        self.lines += ["", f"[{'.'.join(map(_key, keys))}]"]

    def set(self, key: str, value: object, comment: str = "") -> None:
        self.lines.append(_setting(key, value, comment))

    def offer(self, key: str, value: object, comment: str = "") -> None:
        """A setting that takes effect once its # is removed."""
        self.lines.append(f"# {_setting(key, value, comment)}")

    def note(self, text: str) -> None:
        wrapped = textwrap.wrap(_one_line(text), 96, break_long_words=False, break_on_hyphens=False)
        self.lines += [f"# {line}" for line in wrapped]

    def ask(self, text: str) -> None:
        self.to_do.append(text)
        self.note(f"TO DO: {text}")

    def __str__(self) -> str:
        return "\n".join(self.lines) + "\n"


def _setting(key: str, value: object, comment: str) -> str:
    line = f"{_key(key)} = {_value(value)}"
    return f"{line:<38}  # {_one_line(comment)}" if comment else line


def _key(key: str) -> str:
    return key if re.fullmatch(r"[\w-]+", key, re.ASCII) else _value(key)


def _value(value: object) -> str:
    if isinstance(value, Mapping):
        return f"{{ {', '.join(f'{_key(k)} = {_value(v)}' for k, v in value.items())} }}"
    # JSON's strings, numbers, booleans and lists are TOML's too, but for this one character.
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _one_line(text: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in text)
