SELECT dsp_id, country, sum(bid) AS total
FROM (SELECT dsp_id, country, bid FROM bids UNION ALL SELECT dsp_id, country, bid FROM sample) AS together
GROUP BY dsp_id, country
