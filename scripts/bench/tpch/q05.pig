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
supplier = LOAD '$DATA/tpch/supplier.tbl' USING PigStorage('|') AS (s_suppkey:long, s_name:chararray,
    s_address:chararray, s_nationkey:int, s_phone:chararray, s_acctbal:double, s_comment:chararray);
nation = LOAD '$DATA/tpch/nation.tbl' USING PigStorage('|') AS (n_nationkey:int, n_name:chararray, n_regionkey:int,
    n_comment:chararray);
region = LOAD '$DATA/tpch/region.tbl' USING PigStorage('|') AS (r_regionkey:int, r_name:chararray, r_comment:chararray);
asia = JOIN (FILTER region BY r_name == 'ASIA') BY r_regionkey, nation BY n_regionkey;
buyers = JOIN asia BY n_nationkey, customer BY c_nationkey;
in_year = FILTER orders BY o_orderdate >= '1994-01-01' AND o_orderdate < '1995-01-01';
theirs = JOIN buyers BY c_custkey, in_year BY o_custkey;
lines = JOIN theirs BY o_orderkey, lineitem BY l_orderkey;
local = JOIN lines BY (l_suppkey, c_nationkey), supplier BY (s_suppkey, s_nationkey);
priced = FOREACH local GENERATE n_name, l_extendedprice * (1 - l_discount) AS price;
totals = FOREACH (GROUP priced BY n_name) GENERATE group, SUM(priced.price) AS revenue;
result = ORDER totals BY revenue DESC;
STORE result INTO '$OUT';
