-- An ad exchange's report: what each bidder spent on each day, and the grand total.
%default BIDS 'examples/bids'
%default OUT 'out/bids'

fs -rm -f -r -skipTrash $OUT

bids = LOAD '$BIDS' AS (time:chararray, bid_id:long, user_id:long, bidder:chararray, bid:int);
dated = FOREACH bids GENERATE bidder, SUBSTRING(time, 0, 10) AS date, bid;
by_day = GROUP dated BY (bidder, date);

-- A group is its key and a bag of its rows. FLATTEN turns the key's tuple into two fields.
groups = FOREACH by_day GENERATE FLATTEN(group), dated.bid;
DUMP groups;

totals = FOREACH by_day GENERATE FLATTEN(group) AS (bidder, date), SUM(dated.bid) AS spent;
STORE totals INTO '$OUT';
DUMP totals;

everything = GROUP totals ALL;
grand_total = FOREACH everything GENERATE COUNT(totals), SUM(totals.spent);
DUMP grand_total;
