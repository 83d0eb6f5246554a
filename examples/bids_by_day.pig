-- Loads the bid log into a Hive table. One STORE puts each row in the partition of its own day.
sql CREATE TABLE IF NOT EXISTS bids_by_day (bidder STRING, bid INT) PARTITIONED BY (day STRING) STORED AS PARQUET;

bids = LOAD 'examples/bids' AS (time:chararray, bid_id:long, user_id:long, bidder:chararray, bid:int);
dated = FOREACH bids GENERATE bidder, bid, REPLACE(SUBSTRING(time, 0, 10), '\\.', '-') AS day;
STORE dated INTO 'bids_by_day' USING HCatStorer('', '', '-overwrite');

sql SHOW PARTITIONS bids_by_day;
