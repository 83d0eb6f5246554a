SELECT bid_id, upper(replace(site, '.example', '')) AS site, lower(country) || '/' || dsp_id AS market FROM bids
