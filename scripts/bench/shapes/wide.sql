SELECT c3, sum(c100) AS b, max(c199) AS c FROM wide GROUP BY c3
