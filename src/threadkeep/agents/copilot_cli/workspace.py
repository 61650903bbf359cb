"""`workspace.yaml`, which alone has a session's name."""

import re


def stated(text: str, field: str) -> str | None:
    """One field's text, whatever state the others are in. Raises ValueError."""
    if not (found := re.search(rf"(?m)^{field}: +(\S.*(?:\n+ .*)*)", text.replace("\r\n", "\n"))):
        return None
    if found[1][0] not in "'\"|>":
        return None if found[1] == "null" else re.sub(r"\s*\n\s*", " ", found[1])
    import yaml

    try:
        return str(yaml.load(f"{field}: {found[1]}", yaml.BaseLoader)[field])
    except yaml.YAMLError:
        raise ValueError(f"its {field} is not valid YAML") from None
