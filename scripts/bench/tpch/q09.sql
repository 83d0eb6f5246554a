SELECT n_name, o_year, sum(profit) FROM (
    SELECT n_name, left(o_orderdate, 4) AS o_year, l_extendedprice * (1 - l_discount) - ps_supplycost * l_quantity AS profit
    FROM part JOIN partsupp ON part.p_partkey = partsupp.ps_partkey
        JOIN supplier ON partsupp.ps_suppkey = supplier.s_suppkey
        JOIN nation ON supplier.s_nationkey = nation.n_nationkey
        JOIN lineitem ON partsupp.ps_partkey = lineitem.l_partkey AND partsupp.ps_suppkey = lineitem.l_suppkey
        JOIN orders ON lineitem.l_orderkey = orders.o_orderkey
    WHERE p_name LIKE '%green%'
) AS profits GROUP BY n_name, o_year ORDER BY n_name, o_year DESC
