SELECT dsp_id, country, count(*) AS n, sum(bid) AS total FROM gz_folder GROUP BY dsp_id, country
