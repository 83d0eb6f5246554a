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
builders = FILTER customer BY c_mktsegment == 'BUILDING';
early = FILTER orders BY o_orderdate < '1995-03-15';
late = FILTER lineitem BY l_shipdate > '1995-03-15';
theirs = JOIN builders BY c_custkey, early BY o_custkey;
lines = JOIN theirs BY o_orderkey, late BY l_orderkey;
priced = FOREACH lines GENERATE l_orderkey, o_orderdate, o_shippriority, l_extendedprice * (1 - l_discount) AS price;
by_order = GROUP priced BY (l_orderkey, o_orderdate, o_shippriority);
totals = FOREACH by_order GENERATE FLATTEN(group), SUM(priced.price) AS revenue;
result = LIMIT (ORDER totals BY revenue DESC, o_orderdate) 10;
STORE result INTO '$OUT';
