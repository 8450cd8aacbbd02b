"""The server's CPU time for a chat before the engine sees it: reading, rendering, tokenizing and the grammar.

    python -m tests.benchmarks.chat_preparation -m MODEL --chat-template-file TEMPLATE

The arguments are the server's. Its context is made too small, so each request ends just before the engine.
It reads /proc, and so runs only on Linux.
"""

import os
import sys
from pathlib import Path

from tests.support.server import Server
from tests.templates.conversations import long_chat

SECONDS = 0.5  # of CPU time for each figure


def cpu_seconds(server: Server) -> float:
    fields = Path(f"/proc/{server.process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def main() -> None:
    with Server(*sys.argv[1:], "-c", 64, "-t", 1) as server:
        for turns, choice in [(200, "none"), (200, "auto"), (2000, "auto")]:
            body = long_chat(turns) | {"tool_choice": choice}
            start, count = cpu_seconds(server), 0
            while (spent := cpu_seconds(server) - start) < SECONDS:
                tokens = server.post("/v1/chat/completions", body).json["error"]["n_prompt_tokens"]
                count += 1
            print(f"{turns} turns, 40 tools, {choice}: {tokens} tokens, {1000 * spent / count:.1f} ms")


if __name__ == "__main__":
    main()
