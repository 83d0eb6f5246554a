lineitem = LOAD '$DATA/tpch/lineitem.tbl' USING PigStorage('|') AS (l_orderkey:long, l_partkey:long, l_suppkey:long,
    l_linenumber:int, l_quantity:double, l_extendedprice:double, l_discount:double, l_tax:double,
    l_returnflag:chararray, l_linestatus:chararray, l_shipdate:chararray, l_commitdate:chararray,
    l_receiptdate:chararray, l_shipinstruct:chararray, l_shipmode:chararray, l_comment:chararray);
chosen = FILTER lineitem BY l_shipdate >= '1994-01-01' AND l_shipdate < '1995-01-01'
    AND l_discount >= 0.05 AND l_discount <= 0.07 AND l_quantity < 24;
savings = FOREACH chosen GENERATE l_extendedprice * l_discount AS saving;
result = FOREACH (GROUP savings ALL) GENERATE SUM(savings.saving);
STORE result INTO '$OUT';
