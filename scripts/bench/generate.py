"""Write the benchmark's inputs: generate.py DATA [SCALE]. Scale 1 is 8 million bids, 660 MB."""
from __future__ import annotations

import bz2
import gzip
import sys
from pathlib import Path

import duckdb


def generate(data: Path, scale: float) -> None:
    data.mkdir(parents=True, exist_ok=True)
    bids, users = int(8e6 * scale), int(2e6 * scale)
    db = duckdb.connect()
    db.execute("SET enable_progress_bar=false")
    db.execute("CREATE MACRO pick(i, salt, n) AS (hash(hash(i) // 64 + salt) % n::UBIGINT)::BIGINT")
    db.execute("CREATE MACRO skewed(i, salt, n) AS floor(pow(n, pick(i, salt, 1000000) / 1e6))::BIGINT")
    db.execute("CREATE MACRO word(k) AS translate(left(md5(k::VARCHAR), 2 + len(k::VARCHAR) + k % 3), '0123456789', 'ghiklmnost')")
    moment = "TIMESTAMP '2014-02-01' + to_milliseconds(pick(i, 1, 2419200000))"

    def write(name: str, query: str) -> None:
        options = "FORMAT json" if name.endswith(".json") else "FORMAT csv, DELIMITER '\t', HEADER false, QUOTE ''"
        db.execute(f"COPY ({query}) TO '{data / name}' ({options})")

    for name, rows in (("bids.tsv", bids), ("sample.tsv", bids // 5), ("tiny.tsv", 100)):
        write(name, f"""SELECT strftime({moment}, '%Y.%m.%d %H:%M:%S.%g'), i * 7 + 1, 45221600000000 + pick(i, 2, {users}) * 13,
            'DSP-' || skewed(i, 3, 40), word(skewed(i, 4, 100000)) || '.example',
            ['US', 'DE', 'FR', 'JP', 'BR', 'IN', 'GB', 'NG'][1 + pick(i, 5, 8)], pick(i, 6, 1000), (1 + pick(i, 7, 99999)) / 100
            FROM range({rows}) t(i)""")
    write("users.tsv", f"SELECT 45221600000000 + i * 13, word(i), 18 + pick(i, 8, 60), 'city-' || skewed(i, 9, 500) FROM range({users}) t(i) ORDER BY hash(i)")
    words = " || ' ' || ".join(f"word(skewed(i, {20 + n}, 500000))" for n in range(12))
    write("text.txt", f"SELECT {words} FROM range({bids // 3}) t(i)")
    write("access.log", f"""SELECT '192.0.2.' || pick(i, 2, 255) || ' - - [' || strftime({moment}, '%d/%b/%Y:%H:%M:%S +0000') || '] "'
        || ['GET', 'GET', 'GET', 'POST', 'HEAD'][1 + pick(i, 3, 5)] || ' /' || word(skewed(i, 4, 9999)) || '/' || pick(i, 5, 99999)
        || ' HTTP/1.1" ' || [200, 200, 200, 304, 404, 500][1 + pick(i, 6, 6)] || ' ' || pick(i, 7, 90000) FROM range({bids // 4}) t(i)""")
    write("orders.json", f"""SELECT i AS id, 'city-' || skewed(i, 9, 500) AS city,
        [{{'sku': 'sku-' || pick(i, 10 + n, 9999), 'qty': 1 + pick(i, 20 + n, 9)}} FOR n IN range(1 + pick(i, 3, 4))] AS items FROM range({bids // 4}) t(i)""")
    write("wide.tsv", f"SELECT {', '.join(f'pick(i, {n}, 1000)' for n in range(200))} FROM range({bids // 20}) t(i)")
    write("nested.tsv", f"""SELECT i, '[dsp#DSP-' || skewed(i, 3, 40) || ',country#c' || pick(i, 5, 8) || ',site#' || word(skewed(i, 4, 9999)) || ']',
        '{{(' || array_to_string([pick(i, 20 + n, 99) FOR n IN range(1 + pick(i, 3, 6))], '),(') || ')}}' FROM range({bids // 4}) t(i)""")
    sample = (data / "sample.tsv").read_bytes()
    lines = sample.splitlines(keepends=True)
    (data / "small_files").mkdir(exist_ok=True)
    for number in range(10_000):
        (data / "small_files" / f"{number}.tsv").write_bytes(b"".join(lines[number::10_000]))
    (data / "gz_folder").mkdir(exist_ok=True)
    for number in range(16):
        (data / "gz_folder" / f"{number}.tsv.gz").write_bytes(gzip.compress(b"".join(lines[number::16]), 6))
    (data / "sample.tsv.gz").write_bytes(gzip.compress(sample, 6))
    (data / "sample.tsv.bz2").write_bytes(bz2.compress(sample))


if __name__ == "__main__":
    generate(Path(sys.argv[1]), float(sys.argv[2]) if len(sys.argv) > 2 else 1)
