"""Each folder includes only what CMakeLists.txt links to it, and each room only the rooms before it."""
import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
LINKED = {folder: re.findall(r"ptop_(\w+)", libraries) for folder, libraries in
          re.findall(r"^ptop_folder\((\w+)(.*?)\)", (ROOT / "CMakeLists.txt").read_text(), re.MULTILINE | re.DOTALL)}
# Lowest first. Rooms joined by "+" work as one. A folder's own files are its face, and may go with any room.
ROOMS = {
    "symbols": "files elf cfi dwarf code kernel jit",
    "hists": "names query stacks tables trees timeline",
    "collector": "records proc events plan target rings measure unwind modules runtimes resolve file live",
    "formats": "text html",
    "ui": "draw terminal text view+graphs+list+annotate",
    "daemon": "privilege history socket attach fleet",
    "cli": "options output help",
}
RANKS = {f"{folder}/{room}": rank for folder, rooms in ROOMS.items()
         for rank, tier in enumerate(rooms.split()) for room in tier.split("+")}


def allowed(folder):
    return {folder}.union(*(allowed(lower) for lower in LINKED[folder]))


def fault(path, included):
    own, other = path.parts, Path(included).parts
    if other[0] not in allowed(own[0]):
        return f"{path} includes {other[0]}/"
    room, other_room = "/".join(own[:2]), "/".join(other[:2])
    if len(own) > 2 and room not in RANKS:
        return f"{room} is not in ROOMS"
    if own[0] == other[0] and RANKS.get(other_room, -1) > RANKS.get(room, len(RANKS)):
        return f"{path} includes {other_room}/, a later room"
    return None


includes = [
    (path.relative_to(ROOT), included)
    for folder in LINKED
    for path in [*(ROOT / folder).rglob("*.cc"), *(ROOT / folder).rglob("*.h")]
    for included in re.findall(r'^#include "(\w+/.*)"', path.read_text(), re.MULTILINE)
]
assert includes, "no sources found"
sys.exit("\n".join(sorted({text for include in includes if (text := fault(*include))})) or None)
