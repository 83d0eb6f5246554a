lineitem = LOAD '$DATA/tpch/lineitem.tbl' USING PigStorage('|') AS (l_orderkey:long, l_partkey:long, l_suppkey:long,
    l_linenumber:int, l_quantity:double, l_extendedprice:double, l_discount:double, l_tax:double,
    l_returnflag:chararray, l_linestatus:chararray, l_shipdate:chararray, l_commitdate:chararray,
    l_receiptdate:chararray, l_shipinstruct:chararray, l_shipmode:chararray, l_comment:chararray);
orders = LOAD '$DATA/tpch/orders.tbl' USING PigStorage('|') AS (o_orderkey:long, o_custkey:long,
    o_orderstatus:chararray, o_totalprice:double, o_orderdate:chararray, o_orderpriority:chararray, o_clerk:chararray,
    o_shippriority:int, o_comment:chararray);
customer = LOAD '$DATA/tpch/customer.tbl' USING PigStorage('|') AS (c_custkey:long, c_name:chararray,
    c_address:chararray, c_nationkey:int, c_phone:chararray, c_acctbal:double, c_mktsegment:chararray,
    c_comment:chararray);
sizes = FOREACH (GROUP lineitem BY l_orderkey) GENERATE group AS l_orderkey, SUM(lineitem.l_quantity) AS quantity;
large = JOIN (FILTER sizes BY quantity > 300) BY l_orderkey, orders BY o_orderkey;
named = JOIN large BY o_custkey, customer BY c_custkey;
slim = FOREACH named GENERATE c_name, c_custkey, o_orderkey, o_orderdate, o_totalprice, quantity;
result = LIMIT (ORDER slim BY o_totalprice DESC, o_orderdate) 100;
STORE result INTO '$OUT';
