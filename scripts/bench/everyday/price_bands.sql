SELECT dsp_id, band, count(*) AS n, sum(is_european) AS european FROM (
    SELECT dsp_id, CASE WHEN price < 100 THEN 'low' WHEN price < 700 THEN 'middle' ELSE 'high' END AS band,
        CASE WHEN country IN ('DE', 'FR', 'GB') THEN 1 ELSE 0 END AS is_european FROM bids) AS banded
GROUP BY dsp_id, band
