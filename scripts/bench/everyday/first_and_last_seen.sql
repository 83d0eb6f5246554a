SELECT site, min(time) AS earliest, max(time) AS latest FROM bids GROUP BY site
