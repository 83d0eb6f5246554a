SELECT c_count, count(*) AS custdist FROM (
    SELECT c_custkey, count(o_orderkey) AS c_count
    FROM customer LEFT JOIN (SELECT * FROM orders WHERE o_comment NOT LIKE '%special%requests%') AS usual
        ON customer.c_custkey = usual.o_custkey
    GROUP BY c_custkey
) AS counts GROUP BY c_count ORDER BY custdist DESC, c_count DESC
