SELECT country, sum(bid) FROM small_files GROUP BY country
