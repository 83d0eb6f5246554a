SELECT dsp_id, country, count(*) AS n, sum(bid) AS total FROM bids WHERE bid > 500 GROUP BY dsp_id, country
