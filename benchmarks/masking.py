"""Measure masking: how many secrets it hides, what it hides in a history, and what it costs.

    python benchmarks/masking.py recall path/to/gitleaks.toml [--seed 1] [--misses]
    python benchmarks/masking.py history path/to/home

`recall` draws invented values from the patterns in a gitleaks configuration, and puts values into
command lines, URLs and configuration syntaxes. `history` indexes a home into a scratch store, and
prints each distinct mask with its surroundings and its first characters, to be labelled.
"""

import argparse
import random
import string
import tempfile
import time
import tomllib
from collections import Counter
from re import _parser

from masking_syntaxes import samples as syntax_samples

from threadkeep import Memory
from threadkeep.base.masking import Masker

DRAWS = 20
LEAK = 8  # So many characters of a value in a row, still shown, make a miss.
# Their patterns describe a whole command or file, not a value. The syntaxes cover them.
STRUCTURAL = {
    "curl-auth-header",
    "curl-auth-user",
    "kubernetes-secret-yaml",
    "nuget-config-password",
    "private-key",
}
ALONE = ("{v}", "Use {v} for now.", '{{"out":"first\\n{v}\\n"}}', "x = '{v}'", "| a | `{v}` |")
NAMED = (
    "{NAME}={v}",
    'export {NAME}="{v}"',
    "{name}: {v}",
    "{name} = '{v}'",
    '{{"{camel}": "{v}"}}',
    '{{"log":"{{\\"{name}\\":\\"{v}\\"}}"}}',
    "<{camel}>{v}</{camel}>",
    '{camel} := "{v}"',
    'setProperty("{NAME}", "{v}")',
    "'{name}' => '{v}',",
)
CATEGORIES = {"DIGIT": string.digits, "WORD": string.ascii_letters + string.digits + "_", "SPACE": " "}


def parsed(pattern):
    """Go's syntax, as Python's parser takes it. Case is left as written."""
    pattern = pattern.replace("(?i)", "").replace("[[:alnum:]]", "[A-Za-z0-9]").replace(r"\z", "$")
    return _parser.parse(pattern)


def members(items):
    found = set()
    for operation, argument in items:
        if operation.name == "LITERAL":
            found.add(chr(argument))
        elif operation.name == "RANGE":
            found.update(map(chr, range(argument[0], argument[1] + 1)))
        elif operation.name == "CATEGORY":
            found.update(CATEGORIES.get(argument.name.removeprefix("CATEGORY_"), CATEGORIES["WORD"]))
    return sorted({*CATEGORIES["WORD"], " "} - found if items[0][0].name == "NEGATE" else found)


def draw(tree, chance, groups):
    """A random match of a parsed pattern. `groups` gets what each group matched."""
    text = ""
    for operation, argument in tree:
        match operation.name:
            case "LITERAL":
                text += chr(argument)
            case "ANY":
                text += "."
            case "IN":
                text += chance.choice(members(argument))
            case "BRANCH":
                text += draw(chance.choice(argument[1]), chance, groups)
            case "SUBPATTERN":
                text += groups.setdefault(argument[0] or object(), draw(argument[3], chance, groups))
            case "MAX_REPEAT" | "MIN_REPEAT":
                least, most, item = argument
                count = chance.randint(least, min(most, least + 40))
                text += "".join(draw(item, chance, groups) for _ in range(count))
    return text


def gitleaks_samples(path, chance):
    """Triples of rule, text and secret. A value stands alone if its rule finds it so, else after a name."""
    import re2

    with open(path, "rb") as file:
        rules = [rule for rule in tomllib.load(file)["rules"] if "regex" in rule]
    for rule in (rule for rule in rules if rule["id"] not in STRUCTURAL):
        tree, finder = parsed(rule["regex"]), re2.compile(rule["regex"])
        words = rule["id"].split("-")
        names = {"name": "_".join(words), "camel": words[0] + "".join(map(str.title, words[1:]))}
        for number in range(DRAWS):
            groups = {}
            whole = draw(tree, chance, groups)
            longest = max(
                (text for group, text in groups.items() if isinstance(group, int)), key=len, default=""
            )
            is_marker = "webhook" in words or "(?P<" in rule["regex"]  # Then no group is the secret.
            value = whole if is_marker or len(longest) < LEAK else longest.strip('"')
            if "url" in words:
                yield rule["id"], whole, value[-LEAK:]
                continue
            is_alone = finder.search(value) and any(word in value.lower() for word in rule["keywords"])
            forms = ALONE if is_alone else NAMED
            text = forms[number % len(forms)].format(v=value, NAME=names["name"].upper(), **names)
            yield rule["id"], text, value[len(value) // 2 :] if is_alone and len(value) > 40 else value


def leaks(secret, shown):
    return any(secret[start : start + LEAK] in shown for start in range(max(len(secret) - LEAK, 0) + 1))


def report(title, samples, shows_misses):
    masker = Masker()
    missed = [sample for sample in samples if leaks(sample[2], masker.mask(sample[1]))]
    caught, kinds = len(samples) - len(missed), len({sample[0] for sample in samples})
    print(f"{title} ({kinds}): {caught} of {len(samples)} hidden, {caught / len(samples):.1%}")
    if shows_misses:
        examples = {name: text for name, text, _ in missed}
        for name, count in Counter(sample[0] for sample in missed).most_common():
            print(f"  {count:3} {name[:40]!r}: {masker.mask(examples[name])[:110]!r}")


def recall(options):
    chance = random.Random(options.seed)
    drawn, written = list(gitleaks_samples(options.rules, chance)), list(syntax_samples(chance, DRAWS))
    report("gitleaks' rules", drawn, options.misses)
    report("syntaxes", written, options.misses)
    report("all", drawn + written, False)


def history(options):
    texts, mask = [], Masker.mask

    def recording(self, text, *mark):
        texts.append(text)
        return mask(self, text, *mark)

    Masker.mask = recording
    with tempfile.TemporaryDirectory() as store:
        with Memory.open(env={"HOME": options.home, "THREADKEEP_HOME": store}) as memory:
            memory.sync()
        synced = time.process_time()
    masker, counts, places = Masker(), Counter(), {}
    for text in texts:
        mask(masker, text)
    spent = time.process_time() - synced
    for text in texts:
        data = text.encode()
        for kind, start, end in masker.find(text):
            counts[value := data[start:end]] += 1
            places.setdefault(
                value, (kind, data[max(start - 50, 0) : start], value[:6], data[end : end + 15])
            )
    for value, count in counts.most_common():
        print(count, *places[value], len(value), sep="\t")
    print(f"{counts.total()} masks of {len(counts)} values in {sum(map(len, texts)) / 1e6:.0f} MB of text")
    print(f"Masking took {spent:.2f} s of the first sync's {synced:.1f} s of CPU time")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    commands = parser.add_subparsers(required=True)
    command = commands.add_parser("recall")
    command.add_argument("rules")
    command.add_argument("--seed", type=int, default=1)
    command.add_argument("--misses", action="store_true")
    command.set_defaults(run=recall)
    command = commands.add_parser("history")
    command.add_argument("home")
    command.set_defaults(run=history)
    options = parser.parse_args()
    options.run(options)


if __name__ == "__main__":
    main()
