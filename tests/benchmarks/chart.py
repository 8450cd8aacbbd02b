"""Draws the leads in the files that `race.py --json` wrote, as an SVG bar chart on standard output."""

import json
import sys
from pathlib import Path

LEFT, UNIT, ROW = 80, 120, 28  # pixels: for the names, for a lead of 1x, and for each bar


def main() -> None:
    leads = {
        name: row["lead"]
        for path in sys.argv[1:]
        for name, row in json.loads(Path(path).read_text()).items()
        if "lead" in row and name != "stall"  # whose lead would dwarf the rest
    }
    width, bottom = LEFT + round(UNIT * max(leads.values())) + 60, 40 + ROW * len(leads)
    print(f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{bottom + 28}"')
    print('  font-family="sans-serif" font-size="14"><rect width="100%" height="100%" fill="white"/>')
    print(f'<text x="{LEFT}" y="22" font-weight="bold">Lead over the best peer</text>')
    for index, (name, lead) in enumerate(leads.items()):
        top, length = 40 + ROW * index, round(UNIT * lead)
        print(f'<text x="{LEFT - 8}" y="{top + 15}" text-anchor="end">{name}</text>')
        print(f'<rect x="{LEFT}" y="{top}" width="{length}" height="20" fill="#2b7bba"/>')
        print(f'<text x="{LEFT + length + 6}" y="{top + 15}">{lead:.2f}x</text>')
    print(f'<path d="M{LEFT + UNIT} 32V{bottom}" stroke="black" stroke-dasharray="4"/>')
    print(f'<text x="{LEFT + UNIT}" y="{bottom + 18}" text-anchor="middle">the peer</text>\n</svg>')


if __name__ == "__main__":
    main()
