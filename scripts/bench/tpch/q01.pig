lineitem = LOAD '$DATA/tpch/lineitem.tbl' USING PigStorage('|') AS (l_orderkey:long, l_partkey:long, l_suppkey:long,
    l_linenumber:int, l_quantity:double, l_extendedprice:double, l_discount:double, l_tax:double,
    l_returnflag:chararray, l_linestatus:chararray, l_shipdate:chararray, l_commitdate:chararray,
    l_receiptdate:chararray, l_shipinstruct:chararray, l_shipmode:chararray, l_comment:chararray);
shipped = FILTER lineitem BY l_shipdate <= '1998-09-02';
priced = FOREACH shipped GENERATE l_returnflag, l_linestatus, l_quantity, l_extendedprice, l_discount,
    l_extendedprice * (1 - l_discount) AS discounted, l_extendedprice * (1 - l_discount) * (1 + l_tax) AS charge;
by_status = GROUP priced BY (l_returnflag, l_linestatus);
totals = FOREACH by_status GENERATE FLATTEN(group), SUM(priced.l_quantity), SUM(priced.l_extendedprice),
    SUM(priced.discounted), SUM(priced.charge), AVG(priced.l_quantity), AVG(priced.l_extendedprice),
    AVG(priced.l_discount), COUNT(priced);
result = ORDER totals BY l_returnflag, l_linestatus;
STORE result INTO '$OUT';
