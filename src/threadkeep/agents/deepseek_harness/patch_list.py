"""`cordis.patch.yml`, the YAML list through which DeepSeek Harness is given plugins."""

import json
import re

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from threadkeep.base.model import Json
from threadkeep.formats.config_files.base import ConfigFile, Malformed, Path

PATCHES = "patches"


class PatchList(ConfigFile):
    """The list, as the one setting `PATCHES`. Whole patches can be appended and removed.

    It is composed but never loaded, since a value may be JavaScript under the tag `!!js`.
    """

    def _parse(self, text: str) -> Json:
        try:
            root = _composed(text)
            patches = [] if root is None else _plain(root)
        except (YAMLError, RecursionError):
            raise Malformed("is not valid YAML") from None
        if not isinstance(patches, list):
            raise Malformed("is not a list of patches")
        return {PATCHES: patches}

    def _may_prune(self, path: Path) -> bool:
        return False

    def _put(self, path: Path, value: Json) -> str:
        text, root, patch = self.text, _composed(self.text), json.dumps(value, ensure_ascii=False)
        if root and root.flow_style and root.value:
            end = root.value[-1].end_mark.index
            return f"{text[:end]}, {patch}{text[end:]}"
        if root and root.flow_style:
            return f"{text[: root.start_mark.index]}- {patch}{text[root.end_mark.index :]}"
        indent = " " * root.start_mark.column if root else ""
        ending = self._newline if text and not text.endswith("\n") else ""
        return f"{text}{ending}{indent}- {patch}{self._newline}"

    def _cut(self, path: Path) -> str:
        text, root = self.text, _composed(self.text)
        patch = last = root.value[path[-1]]
        # A block's own end lies beyond the comments that follow it.
        while isinstance(last.value, list) and not last.flow_style:
            last = last.value[-1] if last.id == "sequence" else last.value[-1][1]
        before, after = text[: patch.start_mark.index], text[last.end_mark.index :]
        if root.flow_style:
            return re.sub(r",\s*\Z", "", before) + after if path[-1] else before + re.sub(r"^\s*,", "", after)
        before = re.sub(r" *-\s+\Z", "", before)
        # The agent refuses a file that holds no list.
        return f"{before}[]{after}" if len(root.value) == 1 else before + re.sub(r"^ *\r?\n", "", after)


def _composed(text: str) -> Json:
    return YAML(typ="safe", pure=True).compose(text)


def _plain(node: Json) -> Json:
    if node.id == "mapping":
        return {str(key.value): _plain(value) for key, value in node.value}
    return [_plain(item) for item in node.value] if node.id == "sequence" else node.value
