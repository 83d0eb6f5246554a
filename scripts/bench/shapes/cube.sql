SELECT dsp_id, country, sum(CAST(bid AS BIGINT)) FROM bids GROUP BY CUBE (dsp_id, country)
