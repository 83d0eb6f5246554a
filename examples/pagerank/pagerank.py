#!/usr/bin/python
# PageRank, run until the ranks stop moving:  pig examples/pagerank/pagerank.py [LINKS [OUTPUT]]
# Apache Pig runs it too, on Jython.
import sys

from org.apache.pig.scripting import Pig

DAMPING = 0.85
TOLERANCE = 0.001
MOST_ROUNDS = 50

START = Pig.compile("""
    links = LOAD '$links' AS (source:chararray, target:chararray);
    ends = FOREACH links GENERATE FLATTEN(TOBAG(source, target)) AS page;
    pages = DISTINCT ends;
    ranks = FOREACH pages GENERATE page, 1.0 AS score;
    STORE ranks INTO '$after';
""")

ROUND = Pig.compile("""
    links = LOAD '$links' AS (source:chararray, target:chararray);
    old = LOAD '$before' AS (page:chararray, score:double);

    -- Each page shares its score among the pages that it links to.
    outgoing = COGROUP old BY page, links BY source;
    sources = FILTER outgoing BY NOT IsEmpty(links);
    shares = FOREACH sources GENERATE FLATTEN(links.target) AS page, SUM(old.score) / COUNT(links) AS share;

    incoming = COGROUP old BY page, shares BY page;
    moved = FOREACH incoming GENERATE
        group AS page,
        1 - $damping + $damping * (IsEmpty(shares) ? 0.0 : SUM(shares.share)) AS score,
        SUM(old.score) AS previous;
    ranks = FOREACH moved GENERATE page, score;

    distances = FOREACH moved GENERATE ABS(score - previous) AS distance;
    all_distances = GROUP distances ALL;
    change = FOREACH all_distances GENERATE MAX(distances.distance);

    STORE ranks INTO '$after';
    STORE change INTO '${after}_change';
""")

links = sys.argv[1] if len(sys.argv) > 1 else "examples/pagerank/links.tsv"
output = sys.argv[2] if len(sys.argv) > 2 else "out/pagerank"


def run(script, number):
    values = {"links": links, "damping": DAMPING}
    values["before"] = output + "/round" + str(number - 1)
    values["after"] = output + "/round" + str(number)

    stats = script.bind(values).runSingle()
    if not stats.isSuccessful():
        raise RuntimeError(values["after"] + " was not stored")
    return stats


if __name__ == "__main__":
    if Pig.fs("test -e " + output) == 0:
        Pig.fs("rm -r " + output)
    run(START, 0)

    for number in range(1, MOST_ROUNDS + 1):
        stats = run(ROUND, number)
        # PigStorage's files have no types, so a field comes back as bytes.
        change = float(str(stats.result("change").iterator().next().get(0)))
        if change < TOLERANCE:
            break

    print("stopped after " + str(number) + " rounds")
    scores = [(float(str(row.get(1))), str(row.get(0))) for row in stats.result("ranks").iterator()]
    for score, page in sorted(scores, reverse=True):
        print(page.ljust(10) + format(score, ".6f"))
