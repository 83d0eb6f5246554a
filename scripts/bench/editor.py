#!/usr/bin/env python3
"""Time `pig lsp` through the protocol, on 2,000 lines of each language: editor.py PIG [LINES]"""
from __future__ import annotations

import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

RUNS = 15
DEFAULT_LINES = 2000

PIG_START = """\
%default DAY '2020-01-01'
DEFINE top_by(rows, key) RETURNS best {
    sorted = ORDER $rows BY $key DESC;
    $best = LIMIT sorted 10;
};
users = LOAD '$INPUT/users' AS (id:long, name:chararray, town:chararray);
"""
PIG_PART = """\
-- Part {n}: what each town's users have bid.
bids_{n} = LOAD '$INPUT/bids/$DAY/{n}' USING PigStorage(',')
    AS (time:chararray, user:long, item:chararray, bid:double, tags:map[]);
high_{n} = FILTER bids_{n} BY bid > {n} AND item MATCHES 'a.*' AND user IS NOT NULL;
pairs_{n} = JOIN high_{n} BY user, users BY id;
slim_{n} = FOREACH pairs_{n} GENERATE users::town AS town, UPPER(item) AS item,
    (bid > 100 ? bid * 0.9 : bid) AS price, SUBSTRING(high_{n}::time, 0, 10) AS day;
towns_{n} = GROUP slim_{n} BY (town, day);
totals_{n} = FOREACH towns_{n} {{
    dear = FILTER slim_{n} BY price > 50;
    items = DISTINCT dear.item;
    GENERATE FLATTEN(group) AS (town, day), COUNT(items) AS items, SUM(slim_{n}.price) AS total;
}};
best_{n} = top_by(totals_{n}, total);
STORE best_{n} INTO 'out/$DAY/{n}';

"""
SQL_START = """\
SET hivevar:day=2020-01-01;
CREATE TABLE users (id BIGINT, name STRING, town STRING);
CREATE TABLE bids (stamp STRING, buyer BIGINT, item STRING, bid DOUBLE) PARTITIONED BY (day STRING);
"""
SQL_PART = """\
-- Part {n}: what each town's users have bid.
CREATE TABLE totals_{n} (town STRING, items BIGINT, total DOUBLE);
WITH high_{n} AS (
    SELECT buyer, upper(item) AS item, CASE WHEN bid > 100 THEN bid * 0.9 ELSE bid END AS price
    FROM bids
    WHERE bid > {n} AND item LIKE 'a%' AND day = '${{day}}'
)
INSERT OVERWRITE TABLE totals_{n}
SELECT u.town, count(DISTINCT high_{n}.item), sum(high_{n}.price)
FROM high_{n}
JOIN users u ON u.id = high_{n}.buyer
GROUP BY u.town;
SELECT town, total
FROM totals_{n}
ORDER BY total DESC LIMIT 10;

"""
# In the middle part: a name that is defined above, and a place where a field may be typed.
LANGUAGES = {
    "pig": (PIG_START, PIG_PART, "high_{n} BY user", "bid > {n} AND"),
    "sql": (SQL_START, SQL_PART, "high_{n}\nJOIN", "bid > {n} AND"),
}


class Editor:
    def __init__(self, pig: str, folder: Path, language: str, text: str) -> None:
        self.server = subprocess.Popen([pig, "lsp"], cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.document = {"uri": (folder / f"script.{language}").as_uri()}
        self.text = text

        self.request("initialize", capabilities={}, rootUri=folder.as_uri())
        opened = {**self.document, "languageId": language, "version": 1, "text": text}
        if self.error_count("textDocument/didOpen", textDocument=opened):
            sys.exit("the script has errors")

    def exchange(self, **message: Any) -> Any:
        assert self.server.stdin and self.server.stdout
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self.server.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.server.stdin.flush()

        length = int(self.server.stdout.readline().split(b":")[1])
        self.server.stdout.readline()
        return json.loads(self.server.stdout.read(length))

    def request(self, method: str, **params: Any) -> Any:
        answer = self.exchange(id=1, method=method, params=params)
        if "error" in answer:
            sys.exit(f"{method}: {answer['error']['message']}")
        return answer["result"]

    def error_count(self, method: str, **params: Any) -> int:
        diagnostics = self.exchange(method=method, params=params)["params"]["diagnostics"]
        return sum(found["severity"] == 1 for found in diagnostics)

    def position(self, offset: int) -> dict[str, int]:
        return {"line": self.text.count("\n", 0, offset), "character": offset - self.text.rfind("\n", 0, offset) - 1}

    def replace(self, offset: int, length: int, text: str, errors: int) -> None:
        change = {"range": {"start": self.position(offset), "end": self.position(offset + length)}, "text": text}
        version = {**self.document, "version": 2}
        if self.error_count("textDocument/didChange", textDocument=version, contentChanges=[change]) != errors:
            sys.exit(f"typing {text!r} should leave {errors} errors")

    def ask(self, method: str, offset: int) -> None:
        options = {"tabSize": 4, "insertSpaces": True}
        params = {"textDocument": self.document, "position": self.position(offset), "options": options}
        if not self.request(f"textDocument/{method}", newName="renamed", **params):
            sys.exit(f"{method} has no answer")

    def close(self) -> None:
        self.request("shutdown")
        self.server.communicate()


def milliseconds(work: Callable[[], None]) -> str:
    times = []
    for _ in range(RUNS):
        start = time.perf_counter()
        work()
        times.append(1000 * (time.perf_counter() - start))
    return f"{statistics.median(times):.1f} ({max(times):.1f})"


def measure(pig: str, folder: Path, language: str, lines: int) -> dict[str, str]:
    start, part, name, field = LANGUAGES[language]
    count = lines // part.count("\n")
    text = start + "".join(part.format(n=n) for n in range(count))
    at_name, at_field = (text.index(mark.format(n=count // 2)) for mark in (name, field))

    editor = Editor(pig, folder, language, text)
    times = {
        "errors after an edit": milliseconds(lambda: editor.replace(at_field, 3, "bid", errors=0)),
        "errors after an edit, with a wrong name": milliseconds(lambda: editor.replace(at_field, 3, "bud", errors=1)),
        "errors after an edit, with a syntax error": milliseconds(lambda: editor.replace(at_field, 3, "b.,", errors=1)),
        "completion": milliseconds(lambda: editor.ask("completion", at_field)),
    }
    editor.replace(at_field, 3, "bid", errors=0)

    methods = {"colours": "semanticTokens/full"}
    for job in ["hover", "definition", "rename", "formatting", "colours"]:
        times[job] = milliseconds(partial(editor.ask, methods.get(job, job), at_name))
    editor.close()
    return times


def main() -> None:
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    pig = str(Path(sys.argv[1]).resolve())
    lines = int(sys.argv[2]) if len(sys.argv) == 3 else DEFAULT_LINES

    with tempfile.TemporaryDirectory() as folder:
        pig_latin, hiveql = (measure(pig, Path(folder), language, lines) for language in LANGUAGES)

    print(f"| median (worst) of {RUNS}, in ms | Pig Latin | HiveQL |\n| --- | ---: | ---: |")
    for job in pig_latin:
        print(f"| {job} | {pig_latin[job]} | {hiveql[job]} |")


if __name__ == "__main__":
    main()
