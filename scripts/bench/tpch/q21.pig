lineitem = LOAD '$DATA/tpch/lineitem.tbl' USING PigStorage('|') AS (l_orderkey:long, l_partkey:long, l_suppkey:long,
    l_linenumber:int, l_quantity:double, l_extendedprice:double, l_discount:double, l_tax:double,
    l_returnflag:chararray, l_linestatus:chararray, l_shipdate:chararray, l_commitdate:chararray,
    l_receiptdate:chararray, l_shipinstruct:chararray, l_shipmode:chararray, l_comment:chararray);
orders = LOAD '$DATA/tpch/orders.tbl' USING PigStorage('|') AS (o_orderkey:long, o_custkey:long,
    o_orderstatus:chararray, o_totalprice:double, o_orderdate:chararray, o_orderpriority:chararray, o_clerk:chararray,
    o_shippriority:int, o_comment:chararray);
supplier = LOAD '$DATA/tpch/supplier.tbl' USING PigStorage('|') AS (s_suppkey:long, s_name:chararray,
    s_address:chararray, s_nationkey:int, s_phone:chararray, s_acctbal:double, s_comment:chararray);
nation = LOAD '$DATA/tpch/nation.tbl' USING PigStorage('|') AS (n_nationkey:int, n_name:chararray, n_regionkey:int,
    n_comment:chararray);
lines = FOREACH lineitem GENERATE l_orderkey, l_suppkey, (l_receiptdate > l_commitdate ? l_suppkey : NULL) AS late;
spans = FOREACH (GROUP lines BY l_orderkey) GENERATE group AS l_orderkey, MIN(lines.l_suppkey) AS lowest,
    MAX(lines.l_suppkey) AS highest, MIN(lines.late) AS culprit, MAX(lines.late) AS other, COUNT(lines.late) AS delays;
alone = FILTER spans BY lowest != highest AND culprit == other;
saudi = JOIN (FILTER nation BY n_name == 'SAUDI ARABIA') BY n_nationkey, supplier BY s_nationkey;
blamed = JOIN saudi BY s_suppkey, alone BY culprit;
finished = JOIN blamed BY l_orderkey, (FILTER orders BY o_orderstatus == 'F') BY o_orderkey;
totals = FOREACH (GROUP finished BY s_name) GENERATE group AS s_name, SUM(finished.delays) AS numwait;
result = LIMIT (ORDER totals BY numwait DESC, s_name) 100;
STORE result INTO '$OUT';
