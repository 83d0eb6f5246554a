-- The report of bids.pig in HiveQL: what each bidder spent on each day, and the grand total.
CREATE EXTERNAL TABLE IF NOT EXISTS bids (time STRING, bid_id BIGINT, user_id BIGINT, bidder STRING, bid INT)
ROW FORMAT DELIMITED FIELDS TERMINATED BY '\t'
LOCATION 'examples/bids';

DROP TABLE IF EXISTS totals;
CREATE TABLE totals AS
SELECT bidder, substr(time, 1, 10) AS day, sum(bid) AS spent FROM bids GROUP BY bidder, substr(time, 1, 10);

SELECT * FROM totals;
SELECT count(*), sum(spent) FROM totals;
