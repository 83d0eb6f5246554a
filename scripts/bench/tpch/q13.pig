orders = LOAD '$DATA/tpch/orders.tbl' USING PigStorage('|') AS (o_orderkey:long, o_custkey:long,
    o_orderstatus:chararray, o_totalprice:double, o_orderdate:chararray, o_orderpriority:chararray, o_clerk:chararray,
    o_shippriority:int, o_comment:chararray);
customer = LOAD '$DATA/tpch/customer.tbl' USING PigStorage('|') AS (c_custkey:long, c_name:chararray,
    c_address:chararray, c_nationkey:int, c_phone:chararray, c_acctbal:double, c_mktsegment:chararray,
    c_comment:chararray);
usual = FILTER orders BY NOT o_comment MATCHES '.*special.*requests.*';
theirs = JOIN customer BY c_custkey LEFT OUTER, usual BY o_custkey;
counts = FOREACH (GROUP theirs BY c_custkey) GENERATE COUNT(theirs.o_orderkey) AS c_count;
spread = FOREACH (GROUP counts BY c_count) GENERATE group AS c_count, COUNT(counts) AS custdist;
result = ORDER spread BY custdist DESC, c_count DESC;
STORE result INTO '$OUT';
