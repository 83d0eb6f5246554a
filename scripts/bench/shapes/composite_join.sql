SELECT bids.dsp_id, sum(sample.bid) FROM bids JOIN sample ON bids.user_id = sample.user_id AND bids.country = sample.country
GROUP BY bids.dsp_id
