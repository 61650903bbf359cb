"""The manual's examples and links are real."""

import re
import shlex
from pathlib import Path

CHECKOUT = Path(__file__).parents[2]
# The demo's dates follow today's, its refs follow its dates, and prices change.
VARYING = r"\d{4}-\d\d-\d\d|\bm[0-9a-f]{16}|\w+day\b|\$\d+\.\d\d| +[█▏▎▍▌▋▊▉]+"


def test_each_output_in_the_guide_is_what_its_command_prints(cli):
    guide = (CHECKOUT / "docs/guide.md").read_text()
    examples = re.findall(r"(?s)```console\n\$ threadkeep (.*?)\n(.*?)```", guide)
    assert len(examples) >= 8
    for command, output in examples:
        assert re.sub(VARYING, "", cli(*shlex.split(command)).stdout) == re.sub(VARYING, "", output)


def test_each_link_leads_to_a_page_and_a_heading():
    broken = []
    for page in (CHECKOUT / "README.md", *(CHECKOUT / "docs").rglob("*.md")):
        prose = re.sub(r"(?s)```.*?```|`[^`\n]*\]\([^`\n]*`", "", page.read_text())
        for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / name if name else page
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text()) if anchor and target.exists() else ()
            anchors = ["", *(re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings)]
            if not (target.exists() and anchor in anchors):
                broken.append(f"{page.name}: {name}#{anchor}")
    assert broken == []
