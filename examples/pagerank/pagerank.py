#!/usr/bin/python
# PageRank, run until the ranks stop moving:  pig examples/pagerank/pagerank.py [LINKS [OUTPUT]]
# It is written for Apache Pig's Jython, and so in Python 2.
import sys

from org.apache.pig.scripting import Pig

DAMPING = 0.85
TOLERANCE = 0.001
MOST_ROUNDS = 50

START = Pig.compile("""
    links = LOAD '$links' AS (source:chararray, target:chararray);
    pages = DISTINCT (UNION (FOREACH links GENERATE source AS page), (FOREACH links GENERATE target AS page));
    ranks = FOREACH pages GENERATE page, 1.0 AS score;
    STORE ranks INTO '$after';
""")

ROUND = Pig.compile("""
    links = LOAD '$links' AS (source:chararray, target:chararray);
    old = LOAD '$before' AS (page:chararray, score:double);

    -- Each page shares its score among the pages that it links to.
    sources = FILTER (COGROUP old BY page, links BY source) BY NOT IsEmpty(links);
    shares = FOREACH sources GENERATE FLATTEN(links.target) AS page, SUM(old.score) / COUNT(links) AS share;

    moved = FOREACH (COGROUP old BY page, shares BY page) GENERATE
        group AS page,
        1 - $damping + $damping * (IsEmpty(shares) ? 0.0 : SUM(shares.share)) AS score,
        SUM(old.score) AS previous;
    ranks = FOREACH moved GENERATE page, score;
    change = FOREACH (GROUP (FOREACH moved GENERATE ABS(score - previous) AS distance) ALL) GENERATE MAX($1.distance);

    STORE ranks INTO '$after';
    STORE change INTO '${after}_change';
""")

links = sys.argv[1] if len(sys.argv) > 1 else "examples/pagerank/links.tsv"
output = sys.argv[2] if len(sys.argv) > 2 else "out/pagerank"


def run(script, number):
    values = {"links": links, "damping": DAMPING}
    values["before"] = "%s/round%d" % (output, number - 1)
    values["after"] = "%s/round%d" % (output, number)

    stats = script.bind(values).runSingle()
    if not stats.isSuccessful():
        raise RuntimeError("round %d failed" % number)
    return stats


if __name__ == "__main__":
    if Pig.fs("test -e " + output) == 0:
        Pig.fs("rm -r " + output)
    run(START, 0)

    for number in xrange(1, MOST_ROUNDS + 1):
        stats = run(ROUND, number)
        # PigStorage's files have no types, so a field comes back as bytes.
        change = float(str(stats.result("change").iterator().next().get(0)))
        if change < TOLERANCE:
            break

    print "converged after", number, "rounds"
    scores = [(float(str(row.get(1))), str(row.get(0))) for row in stats.result("ranks").iterator()]
    for score, page in sorted(scores, reverse=True):
        print "%-10s %.6f" % (page, score)
