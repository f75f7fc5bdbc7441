"""Each folder includes only itself and the folders below it."""
import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BELOW = {
    "base": [],
    "arch": ["base"],
    "symbols": ["arch"],
    "hists": ["base"],
    "collector": ["symbols", "hists"],
    "formats": ["hists"],
    "ui": ["hists"],
    "daemon": ["collector", "formats"],
    "cli": ["daemon", "ui"],
}


def allowed(folder):
    return {folder}.union(*(allowed(lower) for lower in BELOW[folder]))


includes = [
    (folder, path, included)
    for folder in BELOW
    for path in [*(ROOT / folder).rglob("*.cc"), *(ROOT / folder).rglob("*.h")]
    for included in re.findall(r'^#include "(\w+)/', path.read_text(), re.MULTILINE)
]
faults = [f"{path.relative_to(ROOT)} includes {included}/" for folder, path, included in includes
          if included not in allowed(folder)]
assert includes, "no sources found"
sys.exit("\n".join(faults) or None)
