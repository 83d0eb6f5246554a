SELECT country, sum(CAST(qty AS INTEGER)) FROM (
    SELECT split_part(split_part(tags, 'country#', 2), ',', 1) AS country,
        unnest(string_to_array(replace(replace(items, '{(', ''), ')}', ''), '),(')) AS qty
    FROM nested
) AS items GROUP BY country
