SELECT s_name, sum(delays) AS numwait FROM (
    SELECT l_orderkey, min(l_suppkey) AS lowest, max(l_suppkey) AS highest, min(late) AS culprit, max(late) AS other,
        count(late) AS delays
    FROM (SELECT l_orderkey, l_suppkey, CASE WHEN l_receiptdate > l_commitdate THEN l_suppkey END AS late FROM lineitem) AS l
    GROUP BY l_orderkey
) AS spans
    JOIN supplier ON spans.culprit = supplier.s_suppkey
    JOIN nation ON supplier.s_nationkey = nation.n_nationkey
    JOIN orders ON spans.l_orderkey = orders.o_orderkey
WHERE lowest != highest AND culprit = other AND n_name = 'SAUDI ARABIA' AND o_orderstatus = 'F'
GROUP BY s_name ORDER BY numwait DESC, s_name LIMIT 100
