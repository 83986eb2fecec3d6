"""YAML to plain values and back. Scalars stay text as typed, and each key remembers its line."""

import io
import math
import re
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode
from ruamel.yaml.reader import Reader, ReaderError

from evalreport.config import limits
from evalreport.errors import EvalReportError, Key, quoted
from evalreport.text import is_number

_LABEL_KEYS = {"positive", "classes", "class"}
_NULLS = {"", "~", "null", "Null", "NULL"}
_PYTHON_WORDS = {"true": True, "false": False, "yes": True, "no": False, "none": None}
_INFINITIES = {".inf": math.inf, "+.inf": math.inf, "-.inf": -math.inf}
_WINDOWS_PATH = "Inside double quotes a backslash starts an escape. Write the path with / or in single quotes."
_QUOTE_PATTERNS = 'Put a pattern in quotes, as in "prob_{class}".'
_VALID_BUT_NOT_MEANT = (
    (r"^ *\u3000", "The line is indented with a full-width space. Indent with ordinary spaces."),
    (r"^ *\xa0", "The line is indented with a no-break space. Indent with ordinary spaces."),
    (r"^[ -]*\w+(：|:\u3000)", "A full-width colon or space follows the key. Write `key: value` in half-width."),
    (r"^[ -]*\w+:\xa0", "A no-break space follows the colon. Use an ordinary space."),
    (r"^[^#]*\u3000#", "A full-width space comes before the #, so no comment starts there. Use an ordinary space."),
)
_TYPING_SLIPS = (
    (r"^ *\t", "The line is indented with a tab. Indent with spaces."),
    *_VALID_BUT_NOT_MEANT,
    (r'"[^"]*\\[^"]*"', _WINDOWS_PATH),
    (r"\{(class|test_set)\}", _QUOTE_PATTERNS),
    (r"^[ -]*\w+:[^\s]", "Put a space after the colon."),
    (r"^[ -]*\w+: +[^{\[\"']*: ", "Put text that holds a colon in quotes."),
)


def _text_of(node: ScalarNode) -> str:
    """JSON escapes an emoji as two halves, which are joined here."""
    return str(node.value).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _is_parameter(key: Key) -> bool:
    """Of an estimator, wherever a model or a run may stand."""
    match key[2:] if key[:1] == ("test_sets",) else key:
        case ("models", _, "params", *_) | ("models", _, "runs", _, "params", *_):
            return True
    return False


class Document:
    """The values of a YAML text, and the line of each key."""

    def __init__(self, content: bytes, name: str) -> None:
        self.name = name
        self.lines: dict[Key, int] = {}
        self._count = 0
        self._checked_lines: set[int] = set()
        try:
            text = content.decode(str(Reader(content).encoding)).removeprefix("\ufeff")
            self._text = re.split(r"\r\n|\r|\n", text)
            self._refuse_deep_nesting(text)
            root = YAML(typ="base", pure=True).compose(text)
        except MarkedYAMLError as error:
            marks = [mark.line + 1 for mark in (error.problem_mark, error.context_mark) if mark]
            raise self._syntax_error(marks, f"this is not valid YAML ({error.problem}).") from None
        except ReaderError as error:
            problem = "its encoding is not UTF-8 or UTF-16, or it holds a control character"
            raise EvalReportError(
                f"{name}: this is not valid YAML: {problem} ({error.reason}). Save it as UTF-8."
            ) from None
        except YAMLError as error:
            raise EvalReportError(f"{name}: this is not valid YAML. {str(error).splitlines()[0]}") from None
        self.values = None if root is None else self._convert(root, ())

    @property
    def comments(self) -> dict[int, str]:
        """What follows the values, by line."""
        return {line: text.partition("  # ")[2] for line, text in enumerate(self._text, 1) if "  # " in text}

    def _refuse_deep_nesting(self, text: str) -> None:
        depth = 0
        for event in YAML(typ="base", pure=True).parse(text):
            kind = type(event).__name__
            depth += kind.endswith("StartEvent") - kind.endswith("EndEvent")
            if depth > limits.CONFIG_DEPTH:
                raise self._error(event.start_mark.line + 1, f"nesting is limited to {limits.CONFIG_DEPTH} levels.")

    def _error(self, line: int, problem: str) -> EvalReportError:
        return EvalReportError(f"{self.name}, line {line}: {problem}")

    def _slip(self, line: int, slips: tuple[tuple[str, str], ...] = _TYPING_SLIPS) -> str | None:
        text = self._text[line - 1] if 0 < line <= len(self._text) else ""
        return next((advice for pattern, advice in slips if re.search(pattern, text)), None)

    def _refuse_slips(self, line: int) -> None:
        # Once a line, since one line may hold thousands of values.
        if line not in self._checked_lines and (advice := self._slip(line, _VALID_BUT_NOT_MEANT)):
            raise self._error(line, advice)
        self._checked_lines.add(line)

    def _syntax_error(self, lines: list[int], problem: str) -> EvalReportError:
        for line in (*lines, *(line - 1 for line in lines)):
            if advice := self._slip(line):
                return self._error(line, f"{problem} {advice}")
        return self._error(lines[0] if lines else 1, f"{problem} Check the indentation, brackets and quotes.")

    def _convert(self, node: Node, key: Key) -> Any:
        line = node.start_mark.line + 1
        self.lines.setdefault(key, line)
        self._count += 1
        if self._count > limits.CONFIG_VALUES or len(key) > limits.CONFIG_DEPTH:
            limit = f"{limits.CONFIG_VALUES:,} values and {limits.CONFIG_DEPTH} levels"
            raise self._error(line, f"with its aliases expanded, the config passes the limit of {limit}.")
        if isinstance(node, ScalarNode):
            return self._scalar(node, key)
        if isinstance(node, MappingNode):
            return self._mapping(node, key)
        return [self._convert(item, (*key, index)) for index, item in enumerate(node.value)]

    def _scalar(self, node: ScalarNode, key: Key) -> Any:
        text = _text_of(node)
        line = node.start_mark.line + 1
        if node.style:
            if key[-1:] in (("path",), ("templates",)) and re.search("[\x00-\x1f\x85\xa0\u2028\u2029]", text):
                raise self._error(line, f"the path holds a control character. {_WINDOWS_PATH}")
            return text
        self._refuse_slips(line)
        if not text or (
            text in _NULLS and "na_values" not in key[:-1] and not _LABEL_KEYS.intersection(key[:1] + key[-1:])
        ):
            return None
        if _is_parameter(key) and not (key[-2:] == ("params", "constant") and text.isalpha()):
            if is_number(text):
                return int(text) if text.lstrip("+-").isdigit() else float(text)
            return text if text == "none" else (_PYTHON_WORDS | _INFINITIES).get(text.lower(), text)
        return text.strip()

    def _mapping(self, node: MappingNode, key: Key) -> dict[str, Any]:
        if [(name.value, value.value) for name, value in node.value] in ([("class", "")], [("test_set", "")]):
            raise self._error(node.start_mark.line + 1, _QUOTE_PATTERNS)
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for name_node, value in node.value:
            line = name_node.start_mark.line + 1
            if not isinstance(name_node, ScalarNode):
                raise self._syntax_error([line], "a key must be plain text.")
            self._refuse_slips(line)
            name = _text_of(name_node)
            if name in own:
                first = self.lines[(*key, name)]
                raise self._error(line, f"duplicate key {quoted(name)}, first given on line {first}. Keep one.")
            self.lines[(*key, name)] = line
            own[name] = self._convert(value, (*key, name))
        sources = own.pop("<<", [])
        for source in sources if isinstance(sources, list) else [sources]:
            if not isinstance(source, dict):
                raise self._error(self.lines[(*key, "<<")], "`<<` merges a mapping, as in `<<: *shared`.")
            merged = source | merged
        return merged | own


def dump(values: dict[str, Any]) -> str:
    yaml = YAML(typ="rt", pure=True)
    yaml.width = 4096
    yaml.representer.ignore_aliases = lambda data: True
    stream = io.StringIO()
    yaml.dump(values, stream)
    return stream.getvalue()
