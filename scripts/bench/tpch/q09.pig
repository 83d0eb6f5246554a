lineitem = LOAD '$DATA/tpch/lineitem.tbl' USING PigStorage('|') AS (l_orderkey:long, l_partkey:long, l_suppkey:long,
    l_linenumber:int, l_quantity:double, l_extendedprice:double, l_discount:double, l_tax:double,
    l_returnflag:chararray, l_linestatus:chararray, l_shipdate:chararray, l_commitdate:chararray,
    l_receiptdate:chararray, l_shipinstruct:chararray, l_shipmode:chararray, l_comment:chararray);
orders = LOAD '$DATA/tpch/orders.tbl' USING PigStorage('|') AS (o_orderkey:long, o_custkey:long,
    o_orderstatus:chararray, o_totalprice:double, o_orderdate:chararray, o_orderpriority:chararray, o_clerk:chararray,
    o_shippriority:int, o_comment:chararray);
supplier = LOAD '$DATA/tpch/supplier.tbl' USING PigStorage('|') AS (s_suppkey:long, s_name:chararray,
    s_address:chararray, s_nationkey:int, s_phone:chararray, s_acctbal:double, s_comment:chararray);
part = LOAD '$DATA/tpch/part.tbl' USING PigStorage('|') AS (p_partkey:long, p_name:chararray, p_mfgr:chararray,
    p_brand:chararray, p_type:chararray, p_size:int, p_container:chararray, p_retailprice:double, p_comment:chararray);
partsupp = LOAD '$DATA/tpch/partsupp.tbl' USING PigStorage('|') AS (ps_partkey:long, ps_suppkey:long, ps_availqty:int,
    ps_supplycost:double, ps_comment:chararray);
nation = LOAD '$DATA/tpch/nation.tbl' USING PigStorage('|') AS (n_nationkey:int, n_name:chararray, n_regionkey:int,
    n_comment:chararray);
green = FILTER part BY p_name MATCHES '.*green.*';
offers = JOIN green BY p_partkey, partsupp BY ps_partkey;
sellers = JOIN offers BY ps_suppkey, supplier BY s_suppkey;
placed = JOIN sellers BY s_nationkey, nation BY n_nationkey;
lines = JOIN placed BY (ps_partkey, ps_suppkey), lineitem BY (l_partkey, l_suppkey);
dated = JOIN lines BY l_orderkey, orders BY o_orderkey;
profits = FOREACH dated GENERATE n_name, SUBSTRING(o_orderdate, 0, 4) AS year,
    l_extendedprice * (1 - l_discount) - ps_supplycost * l_quantity AS profit;
totals = FOREACH (GROUP profits BY (n_name, year)) GENERATE FLATTEN(group), SUM(profits.profit);
result = ORDER totals BY n_name, year DESC;
STORE result INTO '$OUT';
