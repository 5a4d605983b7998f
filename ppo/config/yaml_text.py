"""Parse YAML into plain dicts and lists. No tag ever builds or imports a Python object."""

from typing import Any

from ruamel.yaml import YAML, MappingNode, Node, ScalarNode, SequenceNode
from ruamel.yaml.error import YAMLError

from ppo.config.spelling import shown, with_spelling
from ppo.config.trees import MAX_DEPTH, MAX_VALUES, TOO_DEEP, TOO_MANY_VALUES, unique_dict

_MAX_PARSER_DEPTH = MAX_DEPTH + 2
"""The parser's limit only guards the stack. It has room to spare, so that `check_size` decides, as for any format."""
_YAML_1_1_FLAGS = {"yes": True, "on": True, "no": False, "off": False}
"""Words that PyYAML reads as true or false, and that are text in today's YAML."""


def parse_yaml(text: str, is_pyyaml: bool = False) -> Any:
    """The value that the text holds. Raises `ValueError` with the place and cause of a fault.

    Text that `is_pyyaml` was written for that library, and may have its tags for Python objects.
    """
    yaml = YAML(typ="safe", pure=True)
    yaml.max_depth = _MAX_PARSER_DEPTH
    try:
        root = yaml.compose(text)
        if root is None:
            return None
        return _ValueBuilder(yaml, is_pyyaml).build(root)
    except YAMLError as error:
        raise ValueError(_fault_in_words(error)) from None


def _fault_in_words(error: YAMLError) -> str:
    """The parser's error on one line, with its line and column if it has them."""
    problem = getattr(error, "problem", None)
    if "depth" in str(problem):  # The parser has passed `max_depth`.
        return TOO_DEEP
    cause = problem or str(error).splitlines()[0]
    mark = getattr(error, "problem_mark", None)
    if mark is None:
        return cause
    return f"line {mark.line + 1}, column {mark.column + 1}: {cause}"


class _ValueBuilder:
    """Turns YAML's nodes into values. Unlike the library, it keeps numbers' spelling and stops endless aliases."""

    def __init__(self, yaml: YAML, is_pyyaml: bool) -> None:
        self._yaml = yaml
        self._is_pyyaml = is_pyyaml
        self._values_built = 0

    def build(self, node: Node) -> Any:
        """The value of a node, with all that is nested in it."""
        self._values_built += 1
        if self._values_built > MAX_VALUES:
            raise ValueError(TOO_MANY_VALUES)
        if isinstance(node, MappingNode):
            return self._mapping(node)
        tag = str(node.tag)
        if self._is_pyyaml and ":python/name:" in tag:
            return tag.rpartition(":")[2]  # A class or function stands as its name, such as torch.nn.ReLU.
        if isinstance(node, SequenceNode):
            return self._sequence(node)
        assert isinstance(node, ScalarNode)
        return self._scalar(node)

    def _mapping(self, node: MappingNode) -> dict[str, Any]:
        """A dict of the node's own entries, over those that its `<<` brings in."""
        own_pairs = []
        to_merge: list[Any] = []
        for key_node, value_node in node.value:
            value = self.build(value_node)
            if not key_node.tag.endswith(":merge"):  # That is the tag of the key `<<`.
                key = str(self.build(key_node))
                own_pairs.append((key, value))
            elif isinstance(value, list):
                to_merge.extend(value)
            else:
                to_merge.append(value)
        own_entries = unique_dict(own_pairs)
        return _merged(to_merge) | own_entries

    def _sequence(self, node: SequenceNode) -> list[Any] | dict[str, Any]:
        """A list, or a dict for PyYAML's `OrderedDict`, which is a list that holds one list of [key, value] pairs."""
        items = [self.build(item) for item in node.value]
        is_ordered_dict = self._is_pyyaml and str(node.tag).endswith(":collections.OrderedDict")
        if is_ordered_dict and len(items) == 1 and _is_list_of_pairs(items[0]):
            return unique_dict((str(key), value) for key, value in items[0])
        return items

    def _scalar(self, node: ScalarNode) -> Any:
        """A number, flag, null or text. A date stays text, since it may be a run's name."""
        is_unquoted = node.style is None
        if self._is_pyyaml and is_unquoted and node.value.lower() in _YAML_1_1_FLAGS:
            return _YAML_1_1_FLAGS[node.value.lower()]
        if str(node.tag).endswith(":timestamp"):
            return node.value
        try:
            value = self._yaml.constructor.construct_object(node)
        except LookupError:  # The library's error for such as `!!bool maybe`, or `!!int` with nothing after it.
            raise ValueError(f"line {node.start_mark.line + 1}: {shown(node.value)} does not fit its tag") from None
        return with_spelling(value, node.value)


def _is_list_of_pairs(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(pair, list) and len(pair) == 2 for pair in value)


def _merged(mappings: list[Any]) -> dict[str, Any]:
    """The entries of the mappings that a `<<` names. Where several have a key, the first wins."""
    merged: dict[str, Any] = {}
    for mapping in reversed(mappings):
        if not isinstance(mapping, dict):
            raise ValueError("has a << that names no mapping. Point it at one, as in <<: *defaults")
        merged |= mapping
    return merged
